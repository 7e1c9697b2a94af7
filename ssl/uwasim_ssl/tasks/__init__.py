"""What a model is asked to tell, and the functions that train, load and apply one."""
