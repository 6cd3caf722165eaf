"""Releases, which are the models of a project: their training, their gate and their activation."""
