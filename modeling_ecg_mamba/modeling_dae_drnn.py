"""Two small baselines: a convolutional autoencoder and a recurrent network."""

import itertools

import torch.nn.functional as F
from torch import Tensor, nn

from .configuration_baselines import DAEConfig, DRNNConfig
from .layers import Linear, as_image, as_sequence
from .modeling_denoiser import DenoiserModel
from .padding import by_length


class DAEModel(DenoiserModel):
    config: DAEConfig
    supports_gradient_checkpointing = False

    def __init__(self, config: DAEConfig) -> None:
        super().__init__(config)
        size, widths = config.kernel_size, [1, *config.channels, 1]
        strides = [2] * len(config.channels) + [1]
        down = [*zip(itertools.pairwise(widths), strides, strict=True)]
        layers: list[nn.Module] = []
        for kind, plan in ((nn.Conv2d, down), (nn.ConvTranspose2d, [((1, 1), 1), *down])):
            for (inputs, outputs), stride in plan:
                layers += [kind(inputs, outputs, (1, size), (1, stride), (0, size // 2))]
                layers += [nn.BatchNorm2d(outputs), nn.ELU()]
        self.layers = nn.Sequential(*layers[:-2])
        self.post_init()

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        return by_length(self._whole, x, lengths)

    def _whole(self, x: Tensor) -> Tensor:
        # The layers give back almost one step of the code less than they take.
        time, stride = x.shape[1], 2 ** len(self.config.channels)
        padded = F.pad(x, (0, 0, 0, stride + -time % stride))
        return as_sequence(self.layers(as_image(padded)))[:, :time]


class DRNNModel(DenoiserModel):
    config: DRNNConfig
    supports_gradient_checkpointing = False

    def __init__(self, config: DRNNConfig) -> None:
        super().__init__(config)
        width = config.width
        self.lstm = nn.LSTM(1, width, batch_first=True)
        self.head = nn.Sequential(
            Linear(width, width), nn.ReLU(), Linear(width, width), nn.ReLU(), Linear(width, 1)
        )
        self.post_init()

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        return self.head(self.lstm(x)[0])  # forward in time, so padding at the end needs no mask
