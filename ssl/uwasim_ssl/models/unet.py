"""A small U-Net (Ronneberger et al., 2015) that describes each patch of a spectrogram."""

import torch
from torch import Tensor, nn

from uwasim_ssl.features.segments import tile_view
from uwasim_ssl.features.views import View
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.resnet import convolution

PATCH = 4, 2  # Columns and bins.
NOISE_LEVEL = 0.6  # The mean of an input that holds only noise.
MULTIPLE = 16  # Of both, in an input.


def _layer(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    layer = convolution(2, inputs, outputs, 3, stride)
    layer[0].dilation = layer[0].padding = (dilation, dilation)  # type: ignore[assignment]
    return nn.Sequential(*layer, nn.ReLU(inplace=True))


class OutlineEncoder(nn.Module):
    """Turns (tile, column, bin) into a row of features for each patch, in the same order."""

    FEATURES = 8

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            nn.Conv2d(1, 16, (6, 4), (4, 2), 1), nn.ReLU(inplace=True), _layer(16, 16)
        )
        self.fine[2][0].stride = (1, 2)  # type: ignore[index]
        self.middle = nn.Sequential(_layer(16, 32, 2), _layer(32, 32))
        self.coarse = _layer(32, 32, 2)
        self.context = nn.ModuleList(_layer(32, 32, dilation=step) for step in (1, 2, 3, 1))
        self.middle_up = nn.Sequential(_layer(32, 32), nn.Conv2d(32, 16, 1))
        self.fine_up = _layer(16, 2 * self.FEATURES)

    def forward(self, tiles: Tensor) -> Tensor:
        count, columns, bins = tiles.shape
        # Tiles are turned round in frequency and laid side by side, or else their edges would
        # tell where a signal is.
        turns = torch.randint(bins // PATCH[1], (count,)).tolist() if self.training else [0] * count
        tiles = torch.stack(
            [tile.roll(PATCH[1] * n, 1) for tile, n in zip(tiles, turns, strict=True)]
        )
        fine = self.fine(tiles.transpose(0, 1).reshape(1, 1, columns, -1) - NOISE_LEVEL)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        middle = self.middle_up(middle + nn.functional.interpolate(coarse, scale_factor=2))
        features = self.fine_up(fine + nn.functional.interpolate(middle, scale_factor=2))
        patches = (
            features[0].permute(1, 2, 0).reshape(columns // PATCH[0], count, -1, self.FEATURES)
        )
        back = [tile.roll(-n, 1) for tile, n in zip(patches.unbind(1), turns, strict=True)]
        return torch.stack(back).reshape(-1, self.FEATURES)


OUTLINE = Encoder(
    build=OutlineEncoder,
    features=OutlineEncoder.FEATURES,
    view=View(tile_view, cache_as="tile"),
    augmentation=None,
    epochs=12,
    batch_size=16,
    learning_rate=5e-3,
)
