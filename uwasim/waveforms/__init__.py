"""Waveforms at complex baseband."""
