"""The imperfections of a transmitter, which tell one device from another."""
