"""From labelled images to a calibrated model."""
