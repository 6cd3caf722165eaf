"""The settings of a training, the methods that they can name, and the plan that the images decide."""
