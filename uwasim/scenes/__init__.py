"""Scenes: a sea, a link and a frequency, by name or from a file."""
