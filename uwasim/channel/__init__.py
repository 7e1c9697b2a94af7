"""Multipath channels, and sending signals through them."""
