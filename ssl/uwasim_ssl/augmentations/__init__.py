"""Random changes to a batch of inputs that keep its labels."""
