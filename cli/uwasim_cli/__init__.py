"""The `uwasim` command: parse, call one library function, print."""
