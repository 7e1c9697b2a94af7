"""Training, evaluation and prediction belong here: the only package that may import torch."""
