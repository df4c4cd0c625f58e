"""What classifying and embedding share: the encoder's means over a record and its segments."""

import math
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch

from .feature_extraction_encoder import Leads
from .leads import match_leads
from .pipeline_base import READING_OPTIONS, ECGPipeline
from .reading import open_ecg
from .records import as_record, check_millivolts
from .resampling import rate_ratio

# An encoder that looks both ways takes a longer record in windows, each with context on both sides.
WINDOW_SECONDS, CONTEXT_SECONDS = 1800, 30
BATCH_SECONDS = 10  # `batch_size` counts stretches of this length
EAGER_SECONDS = 60  # a longer record is read window by window, as the model gets to it
ALL_MISSING = "Every sample of the leads that the model knows is missing."


@dataclass
class _Job:
    stretch: Callable[[int, int], Leads]  # between two of the model's steps
    seconds: float
    segment_seconds: float | None
    edges: list[int]  # of the segments, at the model's rate
    totals: np.ndarray  # (segments, values), as `_project` gives them
    counts: np.ndarray = field(init=False)
    note: Any = None  # for the caller of `run_jobs`

    def __post_init__(self) -> None:
        self.counts = np.zeros(len(self.totals))

    @property
    def windows(self) -> int:
        return math.ceil(self.seconds / BATCH_SECONDS)


class EncoderPipeline(ECGPipeline):
    """Subclasses turn a mean hidden state into a result, which `key` names in a segment."""

    key: str
    model_types: tuple[str, ...] = ("ecg_encoder",)
    input_options = READING_OPTIONS | {"segment_seconds"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        config, extractor = self.model.config, self.feature_extractor
        if config.model_type not in self.model_types:
            wanted = " or ".join(self.model_types)
            raise ValueError(f"{self.task} needs an {wanted} model, not {config.model_type}.")
        if (extractor.sampling_rate, extractor.leads) != (config.sampling_rate, config.leads):
            raise ValueError("The feature extractor's rate and leads must be those of the model.")
        self.encoder: Any = getattr(self.model, "encoder", self.model)

    def _width(self) -> int:
        return int(self.model.config.embedding_size)

    def _project(self, totals: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        """What to keep of the sums. It must be additive, since a segment may span two windows."""
        return totals

    def result(self, mean: np.ndarray, *options: Any, **named: Any) -> Any:
        raise NotImplementedError

    def preprocess(self, source: Any, segment_seconds: float | None = None, **options: Any) -> _Job:
        ecg, extractor = open_ecg(source, **options), self.feature_extractor
        rate, seconds, least = ecg.sampling_rate, ecg.seconds, extractor.min_seconds
        steps, edges, stretch = extractor.length(ecg), [0], partial(extractor.stretch, ecg)
        match_leads(ecg.leads, extractor.leads)
        if seconds + 1 / rate <= least:
            raise ValueError(f"The record lasts {seconds:.3g} s, and the model needs {least:g} s.")
        if seconds <= EAGER_SECONDS:
            stretch = partial(_cut, leads := stretch(0, steps))
            if np.isnan(leads.signal).all():
                raise ValueError(ALL_MISSING)
        if segment_seconds is not None:
            size = self._segment_steps(segment_seconds, rate)
            # A rest too short to stand alone joins the last segment.
            count = max(
                1, math.floor((seconds - min(least, segment_seconds)) / segment_seconds) + 1
            )
            edges = [round(i * size) for i in range(count)]
        totals = np.zeros((len(edges), self._width()))
        return _Job(stretch, seconds, segment_seconds, [*edges, steps], totals)

    def _segment_steps(self, seconds: Any, rate: float) -> float:
        if not isinstance(seconds, numbers.Real) or not 1 <= float(seconds) < math.inf:
            raise ValueError(f"segment_seconds must be a number from 1 up, not {seconds!r}.")
        # By the ratio that resampling really uses, so that times do not drift over days.
        return float(seconds) * rate * rate_ratio(rate, self.model.config.sampling_rate)

    def _forward(self, jobs: list[_Job], batch_size: int) -> list[_Job]:
        """Fill in each job's sums. Records of one length go together."""
        alike = defaultdict(list)
        for job in jobs:
            alike[tuple(job.edges)].append(job)
        for group in alike.values():
            count = max(1, batch_size // group[0].windows)
            for start in range(0, len(group), count):
                self._add_up(group[start : start + count])
        return jobs

    def _add_up(self, jobs: list[_Job]) -> None:
        config, edges, state = self.model.config, np.array(jobs[0].edges), None
        window, context = (round(each * config.sampling_rate) for each in self._window_seconds())
        starts = range(0, max(1, edges[-1] - context), window)
        for start, stop in pairwise([*starts, int(edges[-1])]):
            seen = slice(max(0, start - context), stop + context)
            leads = [job.stretch(seen.start, seen.stop) for job in jobs]
            touched = slice(edges.searchsorted(start, "right") - 1, edges.searchsorted(stop))
            inner = edges[touched.start : touched.stop + 1].clip(start, stop) - seen.start
            totals, counts, state = self._sums(leads, inner.tolist(), state)
            for job, total, count in zip(jobs, totals, counts, strict=True):
                job.totals[touched] += total
                job.counts[touched] += count

    def _window_seconds(self) -> tuple[float, float]:
        # Forward only, the state carries over, and windows merely keep the input small.
        return (WINDOW_SECONDS, CONTEXT_SECONDS) if self.model.config.bidirectional else (60, 0)

    @torch.no_grad()
    def _sums(self, leads: list[Leads], edges: list[int] | None, state: Any) -> tuple[Any, ...]:
        values = torch.from_numpy(self.feature_extractor.stack(leads)).to(self.device)
        carry = not self.model.config.bidirectional
        sums = self.encoder.sums(values, edges=edges, state=state, return_state=carry)
        totals = self._project(sums.totals, sums.counts)
        return totals.cpu().numpy(), sums.counts.cpu().numpy(), sums.state

    def postprocess(self, job: _Job, **options: Any) -> Any:
        overall, *segments = self.spans(job, **options)
        if job.segment_seconds is None:
            return overall[self.key]
        return {self.key: overall[self.key], "segments": segments}

    def spans(self, job: _Job, **options: Any) -> Iterator[dict[str, Any]]:
        """A finished job's result for the whole record, and then for each segment."""
        if not job.counts.any():
            raise ValueError(ALL_MISSING)
        yield self._segment((0, job.seconds), job.totals.sum(0), job.counts.sum(), options)
        if job.segment_seconds is not None:
            times = [*(i * job.segment_seconds for i in range(len(job.totals))), job.seconds]
            for each in zip(pairwise(times), job.totals, job.counts, strict=True):
                yield self._segment(*each, options)

    def _segment(
        self, span: tuple[float, float], total: np.ndarray, count: float, options: dict[str, Any]
    ) -> dict[str, Any]:
        result = self.result(total / count, **options) if count else None
        return {"start": float(span[0]), "end": float(span[1]), self.key: result}

    def stream(self, chunks: Iterable[Any], **options: Any) -> Iterator[dict[str, Any]]:
        """A segment's result as soon as its chunks have come, in memory that does not grow.

        The chunks are consecutive records or arrays, of any lengths. The model must be
        forward-only. `segment_seconds` is 10 by default.
        """
        if self.model.config.bidirectional:
            raise ValueError("This model looks both ways: only a forward-only one can stream.")
        before, after = self._options(options)
        seconds = before.pop("segment_seconds", 10)
        return self._stream(iter(chunks), seconds, before, after)

    def _stream(
        self, chunks: Iterator[Any], seconds: float, reading: dict[str, Any], after: dict[str, Any]
    ) -> Iterator[dict[str, Any]]:
        records = (as_record(chunk, **reading) for chunk in chunks)
        if (first := next(records, None)) is None:
            return
        size, state = self._segment_steps(seconds, first["sampling_rate"]), None
        unit_is_known = False
        parts = self.feature_extractor.stream(chain([first], records))
        for number, leads in enumerate(_regroup(parts, size)):
            if not unit_is_known:  # later, a nearly flat stretch is a lead that has come off
                unit_is_known = check_millivolts(leads.signal, self.model.config.sampling_rate)
            totals, counts, state = self._sums([leads], None, state)
            whole = leads.signal.shape[1] >= round((number + 1) * size) - round(number * size)
            end = number + (1 if whole else leads.signal.shape[1] / size)
            yield self._segment(
                (number * seconds, end * seconds), totals[0, 0], counts[0, 0], after
            )


def _cut(leads: Leads, start: int, stop: int) -> Leads:
    return Leads(leads.signal[:, start:stop], leads.positions)


def _regroup(parts: Iterable[Leads], size: float) -> Iterator[Leads]:
    """The same samples, in segments of `size` and then any rest."""
    held, start, number = [], 0, 1
    for part in parts:
        held.append(part.signal)
        while sum(each.shape[1] for each in held) >= (needed := round(number * size) - start):
            joined = held[0] if len(held) == 1 else np.concatenate(held, axis=1)
            yield Leads(joined[:, :needed], part.positions)
            held, start, number = [joined[:, needed:]], start + needed, number + 1
    if any(each.size for each in held):
        yield Leads(np.concatenate(held, axis=1), part.positions)
