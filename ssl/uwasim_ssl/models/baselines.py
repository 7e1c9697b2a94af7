"""The modulation paper's baselines: ResNet50, AlexNet, VGG and SE-Net, on 64-pixel images."""

from functools import partial

import torch
from torch import Tensor, nn

from uwasim_ssl.features import images
from uwasim_ssl.features.images import SIDE
from uwasim_ssl.features.views import View
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.resnet import ResNet, convolution, resnet50

DENSE_FEATURES = 4096


def _dense(inputs: int) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for size in inputs, DENSE_FEATURES:
        layers += [nn.Dropout(), nn.Linear(size, DENSE_FEATURES), nn.ReLU()]
    return layers


def alexnet() -> nn.Module:
    """Krizhevsky et al. (2012), with a first stride of 2 for the smaller image."""
    layers: list[nn.Module] = []
    for inputs, outputs, size, stride, pools in [
        (3, 96, 11, 2, True),
        (96, 256, 5, 1, True),
        (256, 384, 3, 1, False),
        (384, 384, 3, 1, False),
        (384, 256, 3, 1, True),
    ]:
        layers += [convolution(2, inputs, outputs, size, stride), nn.ReLU(inplace=True)]
        layers += [nn.MaxPool2d(3, 2)] * pools
    return nn.Sequential(*layers, *_dense(256 * 3 * 3))


def vgg16() -> nn.Module:
    """Simonyan and Zisserman (2015), with batch normalisation."""
    layers: list[nn.Module] = []
    channels = 1
    for width, count in (64, 2), (128, 2), (256, 3), (512, 3), (512, 3):
        for _ in range(count):
            layers += [convolution(2, channels, width, 3), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(*layers, *_dense(channels * (SIDE // 32) ** 2))


class SENet(nn.Module):
    """A squeeze-and-excitation network each for time, frequency and time-frequency."""

    FEATURES = 3 * 128

    def __init__(self) -> None:
        super().__init__()
        stages = [(16, 1), (32, 1), (64, 1), (128, 1)]
        self.time = ResNet(axes=1, inputs=2, stages=stages, excite=True)
        self.frequency = ResNet(axes=1, inputs=1, stages=stages, excite=True)
        self.both = ResNet(axes=2, inputs=1, stages=stages, excite=True)

    def forward(self, x: Tensor) -> Tensor:
        image = x[:, 3].reshape(-1, 1, SIDE, SIDE)
        return torch.cat([self.time(x[:, :2]), self.frequency(x[:, 2:3]), self.both(image)], dim=1)


_baseline = partial(Encoder, augmentation=None, large=True)
CONSTELLATION_RESNET50 = _baseline(
    build=partial(resnet50, axes=2, inputs=1),
    features=2048,
    view=View(images.density_view, cache_as="density"),
)
ALEXNET = _baseline(
    build=alexnet,
    features=DENSE_FEATURES,
    view=View(images.three_channel_view, cache_as="three-channel"),
    learning_rate=2e-4,
)
VGG = _baseline(
    build=vgg16,
    features=DENSE_FEATURES,
    view=View(images.grey_view, cache_as="grey"),
    learning_rate=1e-4,
)
SENET = _baseline(
    build=SENet,
    features=SENet.FEATURES,
    view=View(images.domains_view, cache_as="domains"),
    learning_rate=3e-3,
)
