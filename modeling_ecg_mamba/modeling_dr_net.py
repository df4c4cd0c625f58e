"""DR-net: a second stage that restores the detail that a frozen first stage lost."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from .configuration_baselines import IMUNetConfig
from .configuration_denoisers import DRNetConfig, UNetConfig, UNetMambaConfig
from .layers import Conv, Gate
from .modeling_denoiser import DenoiserModel
from .modeling_imunet import IMUNetModel
from .modeling_unet import UNetMambaModel, UNetModel
from .padding import length_mask, zero_padding

FIRST_STAGES = {
    UNetConfig.model_type: (UNetConfig, UNetModel),
    UNetMambaConfig.model_type: (UNetMambaConfig, UNetMambaModel),
    IMUNetConfig.model_type: (IMUNetConfig, IMUNetModel),
}


def build_part(name: str, fields: dict[str, Any], choices: dict[str, Any]) -> DenoiserModel:
    if (kind := fields.get("model_type")) not in choices:
        raise ValueError(f"{name}'s model_type must be one of {[*choices]}, not {kind!r}.")
    config_class, model_class = choices[kind]
    return model_class(config_class.from_dict(dict(fields)))


class GatedBlock(GradientCheckpointingLayer):
    def __init__(self, config: DRNetConfig, kernel_size: int) -> None:
        super().__init__()
        self.first = Conv(config.width, config.width, kernel_size)
        self.second = Conv(config.width, config.width, kernel_size)
        self.gate = Gate(config.width, config.gate_reduction)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        hidden = self.gate(self.first(x.mT).mT.relu(), mask)
        return x + self.gate(self.second(hidden.mT).mT.relu(), mask)


class Branch(nn.Module):
    def __init__(self, config: DRNetConfig, kernel_size: int) -> None:
        super().__init__()
        self.stem = Conv(2, config.width, kernel_size)
        self.blocks = nn.ModuleList(
            GatedBlock(config, kernel_size) for _ in range(config.blocks_per_branch)
        )
        self.head = Conv(config.width, 1, kernel_size)

    def forward(self, x: Tensor, mask: Tensor | None) -> Tensor:
        x = zero_padding(self.stem(x.mT).mT, mask)
        for block in self.blocks:
            x = block(x, mask)
        return self.head(x.mT).mT


class DRNetModel(DenoiserModel):
    """With the default first stage, this is DR-net-Mamba."""

    config: DRNetConfig

    def __init__(self, config: DRNetConfig) -> None:
        super().__init__(config)
        self.stage1 = build_part("stage1", config.stage1, FIRST_STAGES)
        self.branches = nn.ModuleList(Branch(config, size) for size in config.kernel_sizes)
        self.post_init()
        self.train()

    def initialize_weights(self) -> None:
        super().initialize_weights()
        # Here, because from_pretrained makes every parameter trainable and then calls this.
        self.stage1.requires_grad_(False)

    @classmethod
    @torch.no_grad()
    def from_first_stage(cls, stage1: DenoiserModel, **fields: Any) -> Self:
        """A DR-net that starts by passing on a trained first stage's estimate unchanged."""
        model = cls(DRNetConfig(stage1=stage1.config.as_part(), **fields))
        model.stage1.load_state_dict(stage1.state_dict())
        model.feature_extractor = stage1.feature_extractor
        branch: Any
        for branch in model.branches:
            # Channel 0 carries the estimate past the blocks, and the head reads it alone.
            for conv in (branch.stem, *(block.second for block in branch.blocks)):
                conv.weight[0], conv.bias[0] = 0, 0
            branch.head.weight[0], branch.head.bias[0] = 0, 0
            centre = branch.stem.padding[0]
            branch.stem.weight[0, 1, centre] = 1
            branch.head.weight[0, 0, centre] = 1 / len(model.branches)
        return model

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stage1.eval()
        return self

    def denoise(self, x: Tensor, lengths: Tensor | None) -> Tensor:
        mask = None if lengths is None else length_mask(lengths, x.shape[1])
        estimate = zero_padding(self.stage1.denoise(x, lengths), mask)
        both = torch.cat([x, estimate.to(x.dtype)], dim=2)
        return torch.stack([branch(both, mask).to(x.dtype) for branch in self.branches]).sum(0)
