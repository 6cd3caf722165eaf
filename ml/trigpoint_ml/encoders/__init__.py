"""Feature extractors for the default localiser and the fine stage. `config/registry.py` lists them."""
