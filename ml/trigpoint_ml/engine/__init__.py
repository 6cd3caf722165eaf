"""What every network stands on: the optimisation loop, batches, augmentation, heatmaps and devices."""
