"""The encoders by name, with the tasks that each is for."""

from typing import TYPE_CHECKING

from uwasim_ssl.models.parts import PartRegistry

if TYPE_CHECKING:
    from uwasim_ssl.models.encoder import Encoder

ENCODERS: "PartRegistry[Encoder]" = PartRegistry(
    "encoder",
    {
        "two-conv": ("models.spectral:TWO_CONVOLUTIONS", "detector"),
        "blind": ("models.spectral:BLIND", "modulation"),
        "survey": ("models.survey:SURVEY", "detector", "modulation"),
        "resnet50": ("models.iq_resnets:RESNET50", "modulation"),
        "iq-resnet": ("models.iq_resnets:IQ_RESNET", "modulation"),
        "constellation-resnet50": ("models.baselines:CONSTELLATION_RESNET50", "modulation"),
        "alexnet": ("models.baselines:ALEXNET", "modulation"),
        "vgg": ("models.baselines:VGG", "modulation"),
        "senet": ("models.baselines:SENET", "modulation"),
        "residual": ("models.fingerprints:RESIDUAL", "emitter"),
        "residual-multipath": ("models.fingerprints:RESIDUAL_MULTIPATH", "emitter"),
        "general": ("models.fingerprints:GENERAL", "emitter"),
        "resnet18": ("models.iq_resnets:RESNET18", "emitter"),
        "small-resnet": ("models.iq_resnets:SMALL_RESNET", "emitter"),
        "outline": ("models.unet:OUTLINE", "finder"),
    },
    interface="Encoder",
    subclasses=False,
)
"""The encoders by name. `ENCODERS.register(name, Encoder(...))` adds one of your own."""
