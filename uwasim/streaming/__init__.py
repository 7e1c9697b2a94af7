"""Signals of any length, read and converted a stretch at a time."""
