"""Synthetic and recorded noise, and the definition of SNR."""
