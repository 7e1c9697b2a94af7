"""The sections of a recipe. Each owns its keys, their checks, its label columns and its draws."""
