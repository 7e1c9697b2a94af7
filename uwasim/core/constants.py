"""Physical constants and limits that several folders need."""

GRAVITY_MPS2 = 9.80665
NOMINAL_SOUND_SPEED_MPS = 1500.0
# Bounds on the speed of sound in open water, for sizing buffers and bands.
SLOWEST_SOUND_MPS, FASTEST_SOUND_MPS = 1400.0, 1600.0
# The spectrum of a fully developed sea, by Pierson and Moskowitz (1964).
PIERSON_MOSKOWITZ_ALPHA, PIERSON_MOSKOWITZ_BETA = 0.0081, 0.74
MAX_HYDROPHONES = 256
