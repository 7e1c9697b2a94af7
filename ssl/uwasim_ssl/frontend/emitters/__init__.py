"""Views of what a transmitter did to its signal, measured in blocks of each frame."""
