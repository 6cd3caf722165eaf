"""The HTML page of `trigpoint evaluate --report`."""
