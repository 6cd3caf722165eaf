"""One frame of one image: the unit that is predicted and reviewed."""
