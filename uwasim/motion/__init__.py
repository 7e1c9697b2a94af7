"""What makes a channel change: tracks, waves and scattering."""
