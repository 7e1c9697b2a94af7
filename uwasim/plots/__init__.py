"""Drawings on matplotlib axes."""
