from .factory import choose_channel as choose_channel
