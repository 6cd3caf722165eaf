"""The kinds of destination: one file each, behind the interface in `base`, and listed in `registry`."""
