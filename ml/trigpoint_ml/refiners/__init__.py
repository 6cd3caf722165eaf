"""Second stages, which look closely around the ensemble's point."""
