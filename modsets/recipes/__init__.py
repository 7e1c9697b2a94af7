"""What a dataset holds: settings, their checks, and their TOML form."""
