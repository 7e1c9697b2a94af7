"""What the compiled kernels share: compilation, vector lanes and fast phasors."""
