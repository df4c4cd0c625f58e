"""IMUNet, a baseline: a UNet with gates, and a bottleneck that contrasts two reaches."""

import torch
from torch import Tensor, nn

from .configuration_baselines import IMUNetConfig
from .layers import Conv, Gate, batch_norm
from .modeling_unet import Stage, UNetModel
from .padding import zero_padding


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel_size: int, dilation: int = 1) -> None:
        super().__init__()
        spread = {"dilation": dilation, "padding": dilation * (kernel_size // 2)}
        self.conv = Conv(inputs, outputs, kernel_size, **(spread if dilation > 1 else {}))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        return batch_norm(self.norm, self.conv(zero_padding(x, mask).mT).mT).relu_()


class GatedStage(Stage):
    """With `skip_width`, the input's last channels are added again after all units but the last."""

    def __init__(
        self, channels: list[int], kernel_size: int, reduction: int, skip_width: int = 0
    ) -> None:
        super().__init__(channels, kernel_size)
        self.gates = nn.ModuleList(Gate(width, reduction) for width in channels[1:])
        self.skip_width = skip_width

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        skip = x[..., -self.skip_width :]
        for i, gate in enumerate(self.gates):
            x = gate(self.unit(i, x, mask), mask)
            if self.skip_width and i < len(self.gates) - 1:
                x = x + skip
        return x


class Contrast(nn.Module):
    """The bottleneck: a near view and a far one, and their difference."""

    def __init__(self, inputs: int, config: IMUNetConfig) -> None:
        super().__init__()
        width, kernel = config.channels[-1], config.kernel_sizes[-1]
        self.first = GatedStage([inputs, width], kernel, config.gate_reduction)
        self.views = nn.ModuleList(
            Unit(width, width, kernel, dilation) for dilation in (1, config.dilation)
        )
        self.gate = Gate(width, config.gate_reduction)
        self.join = Conv(3 * width, width, 1)
        self.last = GatedStage([width, width], kernel, config.gate_reduction)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        x = self.first(x, mask)
        near, far = (
            self.gate(view(self.gate(view(x, mask), mask), mask), mask) for view in self.views
        )
        return self.last(self.join(torch.cat([near, far, near - far], dim=2).mT).mT, mask)


class IMUNetModel(UNetModel):
    config: IMUNetConfig

    def stage(self, channels: list[int], kernel_size: int, skip_width: int = 0) -> nn.Module:
        return GatedStage(channels, kernel_size, self.config.gate_reduction, skip_width)

    def add_bottleneck(self) -> None:
        super().add_bottleneck()
        self.encoders[-1] = Contrast(self.config.channels[-2], self.config)
