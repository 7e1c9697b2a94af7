"""Digital modulations at complex baseband."""
