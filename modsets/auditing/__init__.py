"""Looks for what would let a model score well without learning its task."""
