"""A whole installation in one file, which either database can take back."""
