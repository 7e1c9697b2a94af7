"""Signal processing that turns frames into the inputs of a network. It needs no torch."""
