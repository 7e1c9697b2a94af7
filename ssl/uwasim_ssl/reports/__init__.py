"""Metrics, and the page that shows them."""
