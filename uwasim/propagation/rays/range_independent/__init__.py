"""Eigenrays in closed form, for range-independent seas."""
