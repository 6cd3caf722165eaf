"""How well a project's releases do in use, over time and by scanner. `cases.statistics` does the counting."""
