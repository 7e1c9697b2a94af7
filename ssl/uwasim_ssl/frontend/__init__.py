"""What a model is shown: views of a frame made from its samples alone. No torch."""
