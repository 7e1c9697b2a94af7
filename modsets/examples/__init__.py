"""From a recipe, a seed and an index to a labelled frame."""
