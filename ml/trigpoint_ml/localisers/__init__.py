"""Networks that predict heatmaps, which `config/registry.py` lists, and the two stages made of them."""
