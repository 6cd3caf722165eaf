"""What runs the networks: training, calibration, prediction, cross-validation and the model folder."""
