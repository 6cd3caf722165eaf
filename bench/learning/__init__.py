"""Whether reviewing flags and retraining lowers the error, with a simulated reviewer and the real service."""
