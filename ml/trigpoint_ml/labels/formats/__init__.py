"""The formats of label files, one file each. `format.py` is the interface, and `registry.py` lists them."""
