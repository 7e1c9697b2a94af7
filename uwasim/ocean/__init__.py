"""The water, its boundaries, and where the two ends sit."""
