"""Brings checkpoints, classical filters and users' functions to one form, and checks results."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from transformers import Pipeline, PreTrainedModel

from modeling_ecg_mamba import Record
from modeling_ecg_mamba.records import Signal

from ..files.results import RecordResult
from ..loading import load_from
from ..publishing import load_model
from ..registry import pipeline
from .classical import CLASSICAL
from .runs import Runs

DENOISING, CLASSIFICATION = "ecg-denoising", "ecg-classification"


@dataclass
class Method:
    name: str
    function: Callable[..., Any]  # a pipeline, or a function of one noisy record

    @classmethod
    def of(cls, name: str, source: Any, device: Any) -> "Method":
        if isinstance(source, str) and (plain := CLASSICAL.get(source)):
            return cls(name, lambda record: plain(record["signal"], record["sampling_rate"]))
        if isinstance(source, str | os.PathLike):
            source = load_model(source)
        if isinstance(source, PreTrainedModel):
            source = pipeline(str(source.task), source, device=device)
        if not callable(source):
            raise ValueError(f"{name} is no checkpoint, model, pipeline or function.")
        return cls(name, source)

    @property
    def task(self) -> str:
        return self.function.task if isinstance(self.function, Pipeline) else DENOISING

    def denoise(self, records: Sequence[Record]) -> list[Signal]:
        # Copies, because a function may work in place, and the next one needs the same input.
        copies = (record | {"signal": record["signal"].copy()} for record in records)
        batched = isinstance(self.function, Pipeline)
        results = self.function(copies) if batched else map(self.function, copies)
        return [self._checked(*pair) for pair in zip(results, records, strict=True)]

    def _checked(self, result: Any, record: Record) -> Signal:
        signal = np.array(
            result["signal"] if isinstance(result, Mapping) else result, "f4", ndmin=2
        )
        if signal.shape != record["signal"].shape:
            raise ValueError(
                f"{self.name} returned {signal.shape} for a signal of {record['signal'].shape}."
            )
        if not np.isfinite(signal).all():  # the measures would leave those samples out
            raise ValueError(f"{self.name} returned NaN or infinity.")
        return signal

    def labels(self, needed: Sequence[str]) -> list[str]:
        """A classifier's labels, which must include those `needed`."""
        labels = list(cast(Pipeline, self.function).model.config.id2label.values())
        if absent := [name for name in needed if name not in labels]:
            raise ValueError(f"{self.name} has no label {', '.join(absent)}.")
        return labels

    def logits(self, records: Iterable[Record], labels: Sequence[str]) -> np.ndarray:
        # Past the check of units, which would refuse what a poor denoiser has all but erased.
        results = self.function(map(RecordResult, records), function_to_apply="none")
        rows = ({each["label"]: each["score"] for each in result} for result in results)
        return np.array([[row[label] for label in labels] for row in rows])


@dataclass
class Bench:
    """All that a scorer needs beside its recipe."""

    runs: Runs
    split: str
    device: Any
    given: list[Method]  # by the user
    train: bool
    training: dict[str, Any] = field(default_factory=dict)  # what each trained method took
    loaded: dict[str, Any] = field(default_factory=dict)  # datasets and models, for a sweep

    @property
    def data_dir(self) -> Path | None:
        return self.runs.data_dir

    def records(self, name: str, split: str | None = None, **options: Any) -> Any:
        request = name, split or self.split, options
        return self.once(repr(request), lambda: load_from(self.data_dir, *request))

    def once(self, key: str, load: Callable[[], Any]) -> Any:
        if key not in self.loaded:
            self.loaded[key] = load()
        return self.loaded[key]

    def methods(self, listed: Mapping[str, Any], task: str, parts: str = "") -> list[Method]:
        """A recipe's methods and then the user's. A list is a chain of runs, each after `parts`."""
        found = []
        for name, source in listed.items():
            if isinstance(source, list):
                if not self.train:
                    continue
                chain = [f"{parts} {each}".strip() for each in source]
                source, self.training[" > ".join(chain)] = self.runs.model(chain)
            found.append(
                self.once(f"{name} {source}", partial(Method.of, name, source, self.device))
            )
        given = [each for each in self.given if each.task == task]
        return [each for each in found if each.name not in {one.name for one in given}] + given
