"""The training loop, the readers that feed it, and the run folder that it writes."""
