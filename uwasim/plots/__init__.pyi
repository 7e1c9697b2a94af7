from .signals import draw_impulse_response as draw_impulse_response
from .signals import draw_spectrogram as draw_spectrogram
