"""The `trigpoint` command."""
