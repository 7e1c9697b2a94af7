"""Finding and naming the signals in a recording."""
