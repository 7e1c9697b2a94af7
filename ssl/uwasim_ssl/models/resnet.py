"""Residual networks (He et al., 2016) along one axis or two."""

from collections.abc import Sequence

from torch import Tensor, nn


def convolution(axes: int, inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    """Return a convolution with batch normalisation."""
    convolve, normalise = (nn.Conv1d, nn.BatchNorm1d) if axes == 1 else (nn.Conv2d, nn.BatchNorm2d)
    return nn.Sequential(
        convolve(inputs, outputs, size, stride, size // 2, bias=False), normalise(outputs)
    )


class _Excitation(nn.Module):
    """Weighs channels by their means (Hu et al., 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(channels, channels // 4),
            nn.ReLU(),
            nn.Linear(channels // 4, channels),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        weights: Tensor = self.gate(x.flatten(2).mean(dim=2))
        return x * weights.view(*weights.shape, *[1] * (x.ndim - 2))


class _Block(nn.Module):
    def __init__(
        self, axes: int, inputs: int, width: int, stride: int, *, bottleneck: bool, excite: bool
    ) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            layers = [convolution(axes, inputs, width, 1), nn.ReLU(inplace=True)]
            layers += [convolution(axes, width, width, 3, stride), nn.ReLU(inplace=True)]
            layers += [convolution(axes, width, self.outputs, 1)]
        else:
            size = 7 if axes == 1 else 3
            layers = [convolution(axes, inputs, width, size, stride), nn.ReLU(inplace=True)]
            layers += [convolution(axes, width, width, size)]
        self.branch = nn.Sequential(*layers, *([_Excitation(self.outputs)] if excite else []))
        reshapes = stride > 1 or inputs != self.outputs
        self.shortcut = (
            convolution(axes, inputs, self.outputs, 1, stride) if reshapes else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.branch(x) + self.shortcut(x)
        return total.relu_()


class ResNet(nn.Module):
    """A stem, then stages given as (width, blocks), then the mean over positions."""

    def __init__(
        self,
        *,
        axes: int,
        inputs: int,
        stages: Sequence[tuple[int, int]],
        bottleneck: bool = False,
        excite: bool = False,
    ) -> None:
        super().__init__()
        channels = stages[0][0]
        pool = (nn.MaxPool1d if axes == 1 else nn.MaxPool2d)(3, 2, 1)
        layers: list[nn.Module] = [
            convolution(axes, inputs, channels, 7, 2),
            nn.ReLU(inplace=True),
            pool,
        ]
        for stage, (width, blocks) in enumerate(stages):
            for index in range(blocks):
                stride = 2 if stage > 0 and index == 0 else 1
                block = _Block(axes, channels, width, stride, bottleneck=bottleneck, excite=excite)
                layers.append(block)
                channels = block.outputs
        self.layers, self.features = nn.Sequential(*layers), channels

    def forward(self, x: Tensor) -> Tensor:
        maps: Tensor = self.layers(x)
        return maps.flatten(2).mean(dim=2)


def resnet50(*, axes: int, inputs: int) -> ResNet:
    return ResNet(
        axes=axes, inputs=inputs, stages=[(64, 3), (128, 4), (256, 6), (512, 3)], bottleneck=True
    )
