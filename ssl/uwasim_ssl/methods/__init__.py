"""Training methods: supervised, contrastive and self-supervised."""
