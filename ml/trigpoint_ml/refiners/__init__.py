"""Last stages, which move each point and give its covariance. `config/registry.py` lists them."""
