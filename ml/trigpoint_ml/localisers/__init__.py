"""Networks that turn an image into one heatmap a landmark."""
