"""The one trainer, its data, and the folder that it writes."""
