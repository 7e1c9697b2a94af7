"""The ray model, which follows circular arcs between layers."""
