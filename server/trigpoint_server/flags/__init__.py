"""Which points a project sends to its reviewers."""
