"""Zarr stores that are either whole or refuse to open."""
