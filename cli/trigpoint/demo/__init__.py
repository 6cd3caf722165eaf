"""A project with a trained model and a full worklist, from nothing."""
