"""The token-free encoder: one linear projection of each raw sample, then Mamba blocks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.utils import ModelOutput

from .baseline import remove_baseline
from .configuration_encoder import EncoderConfig
from .feature_extraction_encoder import EncoderFeatureExtractor
from .layers import Linear
from .mixer import MambaMixer, MambaState
from .modeling_base import ECGPreTrainedModel
from .padding import Packed, zero_padding

# Hidden values in one piece of a record. Pieces bound the memory, and do not change the result.
CPU_PIECE_SIZE, ACCELERATOR_PIECE_SIZE = 2**19, 2**21
MIN_PIECE_STEPS = 256
MISSING_MARK = 0.3  # about the size of a typical sample


class EncoderState(NamedTuple):
    """All that a forward-only encoder remembers of the past."""

    samples: Tensor  # (batch, time, leads): the latest input, for the baseline
    blocks: list[MambaState | None]


@dataclass
class EncoderOutput(ModelOutput):
    last_hidden_state: Tensor | None = None  # (batch, time, embedding_size), zero on padding
    pooler_output: Tensor | None = None  # its mean over the samples that some lead has
    state: EncoderState | None = None


class Sums(NamedTuple):
    """Hidden states added up over segments of time, from which any mean follows."""

    totals: Tensor  # (batch, segments, embedding_size), in at least float32
    counts: Tensor  # (batch, segments): the samples that some lead has
    state: EncoderState | None

    def mean(self) -> Tensor:
        return self.totals.sum(1) / self.counts.sum(1, keepdim=True).clamp(min=1)


class _Piece(NamedTuple):
    start: int
    stop: int
    hidden: Tensor
    known: Tensor  # (batch, time): whether any lead has this sample
    state: EncoderState

    def sum(self, start: int, stop: int) -> tuple[Tensor, Tensor]:
        """The total and the count of the known samples in a stretch of the record."""
        span = slice(max(0, start - self.start), stop - self.start)
        known, precise = self.known[:, span], torch.promote_types(self.hidden.dtype, torch.float32)
        hidden = zero_padding(self.hidden[:, span], None if known.all() else known)
        return hidden.sum(1, dtype=precise), known.sum(1)


class EncoderBlock(GradientCheckpointingLayer):
    """`x + Mamba(LayerNorm(x))` with residuals, and the paper's `LayerNorm(Mamba(x))` without."""

    def __init__(self, config: EncoderConfig, reverse: bool = False) -> None:
        super().__init__()
        self.residual, self.reverse = config.residual, reverse
        sizes = (config.hidden_size, config.d_state, config.d_conv, config.expand)
        self.mixer = MambaMixer(*sizes, dt_min=config.dt_min, dt_max=config.dt_max)
        self.norm = nn.LayerNorm(config.hidden_size)

    def forward(
        self, x: Tensor, mask: Tensor | None, state: MambaState | None = None, carry: bool = False
    ) -> tuple[Tensor, MambaState | None]:
        mixed = self.mixer(
            self.norm(x) if self.residual else x,
            mask,
            reverse=self.reverse,
            initial_state=state,
            return_final_state=carry,
        )
        out, final = mixed if carry else (mixed, None)
        return x + out if self.residual else self.norm(out), final


class LeadsPreTrainedModel(ECGPreTrainedModel):
    """A model that takes the `leads` of its config, at its `sampling_rate`."""

    feature_extractor_class = EncoderFeatureExtractor

    def get_feature_extractor(self) -> Any:
        extractor = super().get_feature_extractor()
        extractor.sampling_rate, extractor.leads = self.config.sampling_rate, [*self.config.leads]
        return extractor


class EncoderPreTrainedModel(LeadsPreTrainedModel):
    config: EncoderConfig
    base_model_prefix = "encoder"
    task = "ecg-feature-extraction"

    def auto_classes(self) -> dict[str, str]:
        return {
            "AutoModel": "EncoderModel",
            "AutoModelForPreTraining": "EncoderForMaskedSignalModeling",
            "AutoModelForSequenceClassification": "EncoderForSequenceClassification",
        }


class EncoderModel(EncoderPreTrainedModel):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        inputs = len(config.leads) * (2 if config.mark_missing else 1)
        self.projection = Linear(inputs, config.hidden_size)
        self.blocks = nn.ModuleList(
            EncoderBlock(config, reverse=config.bidirectional and i % 2 == 1)
            for i in range(config.num_hidden_layers)
        )
        self.norm = nn.LayerNorm(config.hidden_size) if config.residual else nn.Identity()
        self.output = nn.Sequential()
        if config.output_size:  # far cheaper than wide blocks, and a linear probe gains as much
            self.output.extend([Linear(config.hidden_size, config.output_size), nn.ReLU(True)])
        self.post_init()

    def forward(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        state: EncoderState | None = None,
        return_state: bool = False,
    ) -> EncoderOutput:
        """A hidden state for every sample. For their mean alone, `sums` needs far less memory.

        Args:
            input_values: (batch, leads, time) in mV, at the config's rate and in its order of
                leads. NaN is a missing sample or lead.
            attention_mask: (batch, time), zero on samples that the encoder must not see.
            state: what a forward-only encoder returned for the stretch before this one.
            return_state: also return the state for the next stretch.
        """
        self.check(input_values, attention_mask, state is not None or return_state)
        batch, _, time = input_values.shape
        hidden = input_values.new_empty(batch, time, self.config.embedding_size, dtype=self.dtype)
        total = count = hidden.new_zeros(())
        for piece in self._pieces(input_values, attention_mask, state, return_state):
            hidden[:, piece.start : piece.stop] = piece.hidden
            more, samples = piece.sum(piece.start, piece.stop)
            total, count = total + more, count + samples
        mean = total / count.clamp(min=1)[:, None]
        return EncoderOutput(hidden, mean.to(self.dtype), piece.state if return_state else None)

    def sums(
        self,
        input_values: Tensor,
        attention_mask: Tensor | None = None,
        edges: Sequence[int] | None = None,
        state: EncoderState | None = None,
        return_state: bool = False,
    ) -> Sums:
        """The hidden states' sums between neighbouring `edges`, by default over the whole input.

        A forward-only encoder does this in memory that does not grow with the length.
        """
        self.check(input_values, attention_mask, state is not None or return_state)
        edges = [0, input_values.shape[2]] if edges is None else edges
        shape = (len(input_values), len(edges) - 1)
        precise = torch.promote_types(self.dtype, torch.float32)
        totals = input_values.new_zeros(*shape, self.config.embedding_size, dtype=precise)
        counts = input_values.new_zeros(shape, dtype=torch.long)
        for piece in self._pieces(input_values, attention_mask, state, return_state):
            first = max(bisect_right(edges, piece.start) - 1, 0)
            for i in range(first, min(bisect_left(edges, piece.stop), len(edges) - 1)):
                total, count = piece.sum(edges[i], edges[i + 1])
                totals[:, i] += total
                counts[:, i] += count
        return Sums(totals, counts, piece.state if return_state else None)

    def check(self, x: Tensor, mask: Tensor | None, stateful: bool = False) -> None:
        leads = len(self.config.leads)
        if x.ndim != 3 or x.shape[1] != leads or not x.numel():
            raise ValueError(f"Expected a non-empty (batch, {leads}, time), got {tuple(x.shape)}.")
        if mask is not None and mask.shape != x[:, 0].shape:
            raise ValueError(f"Expected a mask of {tuple(x[:, 0].shape)}, got {tuple(mask.shape)}.")
        if stateful and self.config.bidirectional:
            raise ValueError("This encoder looks both ways: only a forward-only one has a state.")

    def high_pass(self, samples: Tensor) -> Tensor:
        """(batch, time, leads) in mV, less its baseline, in units of the config's `scale`."""
        config = self.config
        samples = samples.to(torch.promote_types(self.dtype, torch.float32))
        if config.baseline_steps:
            samples = remove_baseline(samples, config.baseline_steps, not config.bidirectional)
        return samples / config.scale

    def _pieces(
        self, input_values: Tensor, mask: Tensor | None, state: EncoderState | None, carry: bool
    ) -> Iterator[_Piece]:
        """The hidden states, in order of time.

        Forward only, each piece passes through all the blocks before the next one starts. Both
        ways, each block passes over all the pieces, and replaces them as it goes.
        """
        x, time = input_values.mT, input_values.shape[2]
        mask = None if mask is None or mask.all() else mask.bool()
        size = CPU_PIECE_SIZE if x.is_cpu else ACCELERATOR_PIECE_SIZE
        steps = max(MIN_PIECE_STEPS, size // (len(x) * self.config.hidden_size))
        if torch.is_grad_enabled() and any(each.requires_grad for each in self.parameters()):
            steps = time  # autograd keeps everything anyway
        spans = [slice(start, min(start + steps, time)) for start in range(0, time, steps)]
        carry = carry or len(spans) > 1
        past, states = state or (x[:, :0], [None] * len(self.blocks))
        states = list(states)
        for group in [spans] if self.config.bidirectional else [[span] for span in spans]:
            pieces, known = [], []
            for span in group:
                features, present, past = self._features(x, mask, span, past)
                pieces.append(Packed.of(features, None if mask is None else mask[:, span]))
                pieces[-1].values = self.projection(pieces[-1].values.to(self.dtype))
                known.append(present)
            for i, block in enumerate(self.blocks):
                for piece in reversed(pieces) if block.reverse else pieces:
                    values, states[i] = block(piece.values, piece.mask, states[i], carry)
                    # In place where there are many, or the heap fills with the holes they leave.
                    reuse = len(pieces) > 1 and values.dtype == piece.values.dtype
                    piece.values = (
                        piece.values.copy_(values) if reuse and not values.requires_grad else values
                    )
            for span, present in zip(group, known, strict=True):
                piece = pieces.pop(0)
                hidden = piece.unpack(self.output(self.norm(piece.values)))
                yield _Piece(span.start, span.stop, hidden, present, EncoderState(past, states))

    def _features(
        self, x: Tensor, mask: Tensor | None, span: slice, past: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The projection's input over `span`, where it has any lead, and the next span's `past`."""
        config, steps = self.config, span.stop - span.start
        reach = config.baseline_steps
        seen = slice(span.start, span.stop + (reach if config.bidirectional else 0))
        samples = x[:, seen]
        if mask is not None:
            samples = samples.where(mask[:, seen, None], torch.nan)
        samples, start = torch.cat([past.to(samples), samples], dim=1), past.shape[1]
        past = samples[:, max(0, start + steps - reach) : start + steps]
        samples = self.high_pass(samples)[:, start : start + steps]
        missing = samples.isnan()
        features = samples.masked_fill(missing, 0)
        features = features.asinh() if config.compression else features
        if config.mark_missing:
            features = torch.cat([features, MISSING_MARK * missing], dim=2)
        return features, ~missing.all(2), past
