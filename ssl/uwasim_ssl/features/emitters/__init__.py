"""Views that measure a transmitter's hardware impairments in each block of a frame."""
