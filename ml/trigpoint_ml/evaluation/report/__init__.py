"""The HTML pages of `trigpoint evaluate --report` and `trigpoint compare`, and their plots."""
