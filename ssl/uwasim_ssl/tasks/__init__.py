"""One function for each task, from a store to a run folder."""
