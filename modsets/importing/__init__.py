"""From recordings to a store."""
