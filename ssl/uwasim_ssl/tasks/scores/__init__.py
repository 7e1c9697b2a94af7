"""The scores of each kind of task, and their figures and tables."""
