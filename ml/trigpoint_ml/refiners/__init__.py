"""The last stage, which moves each point and gives its covariance. One file a method."""
