"""Networks that turn an image into one heatmap for each landmark, and the two stages made of them."""
