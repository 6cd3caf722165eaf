"""How a project's releases fare in use, over time and by scanner."""
