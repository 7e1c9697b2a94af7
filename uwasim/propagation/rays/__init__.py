"""Eigenrays from closed-form circular arcs."""
