"""Labels as 3D Slicer's markups, whose positions are in mm, in the space where Slicer puts the image."""
