"""Statistics for watching a model in use."""
