"""Users' text files: tables, JSON and YAML in, and atomic writes out. Errors name the file and the line."""
