"""Models registered in a project."""
