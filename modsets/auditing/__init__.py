"""Describes and draws a store, and looks for data leakage and for shortcuts to its labels."""
