"""The paper's lead-specific denoiser: one network for each lead."""

from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor, nn

from .configuration_denoisers import DRNetConfig, LeadSpecificConfig
from .modeling_denoiser import DenoiserModel
from .modeling_dr_net import FIRST_STAGES, DRNetModel, build_part

MEMBERS = FIRST_STAGES | {DRNetConfig.model_type: (DRNetConfig, DRNetModel)}


class LeadSpecificModel(DenoiserModel):
    config: LeadSpecificConfig

    def __init__(self, config: LeadSpecificConfig) -> None:
        super().__init__(config)
        self.members = nn.ModuleList(
            build_part("member", config.member, MEMBERS) for _ in config.leads
        )
        self.post_init()

    @classmethod
    def from_members(cls, members: Mapping[str, DenoiserModel]) -> Self:
        """One model of trained denoisers of one config, by lead."""
        first = next(iter(members.values())).config
        config = LeadSpecificConfig(
            member=first.as_part(), leads=[*members], objective=first.objective
        )
        model = cls(config)
        for member, trained in zip(model.members, members.values(), strict=True):
            member.load_state_dict(trained.state_dict())
        return model

    def initialize_weights(self) -> None:
        super().initialize_weights()
        for module in self.modules():
            if isinstance(module, DRNetModel):
                module.stage1.requires_grad_(False)

    def get_feature_extractor(self) -> Any:
        extractor = super().get_feature_extractor()
        extractor.leads = list(self.config.leads)
        return extractor

    def denoise_leads(
        self, x: Tensor, lengths: Tensor | None, lead_ids: Tensor | None, window_ids: Tensor
    ) -> Tensor:
        if lead_ids is None or lead_ids.numel() != len(x):
            raise ValueError("This model needs lead_ids: each row's index in config.leads.")
        out, lead_ids = torch.empty_like(x), lead_ids.flatten()
        for lead in lead_ids.unique().tolist():
            member: Any = self.members[lead]
            rows = lead_ids == lead
            out[rows] = member.denoise(x[rows], None if lengths is None else lengths[rows]).to(x)
        return out
