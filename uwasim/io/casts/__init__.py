"""What `read_cast` is made of: a reader for each instrument, and the cleaning of a log."""
