"""The pictures that go with a denoised file."""

import functools
from dataclasses import dataclass
from typing import Any

from modeling_ecg_mamba.leads import standard_lead
from modeling_ecg_mamba.reading import ECG

from ..plotting import FORMATS, check_start, overview_figure, paper_figure, save
from ..registry import pipeline
from .drafts import Drafts
from .scoring import LONG_SECONDS, SEGMENT_SECONDS


@functools.cache
def _classifier(device: Any) -> Any:
    return pipeline("ecg-classification", device=device)


@dataclass
class Pictures:
    format: str
    start: float

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise ValueError(f"A plot must be one of {', '.join(FORMATS)}, not {self.format!r}.")

    def check(self, ecg: ECG) -> None:
        check_start(ecg, self.start)

    def draw(self, before: ECG, after: ECG, drafts: Drafts, stem: str, device: Any) -> None:
        figure = paper_figure({"before": before, "after": after}, self.start)
        save(figure, drafts.add(f"{stem}.{self.format}"), self.format)
        if before.seconds > LONG_SECONDS:
            scores = None
            if any(map(standard_lead, before.leads or [])):
                try:
                    scores = _classifier(device)(before, segment_seconds=SEGMENT_SECONDS)
                except ValueError:  # such as two leads of one name: the noise is still worth a plot
                    scores = None
            figure = overview_figure(before, after, scores)
            save(figure, drafts.add(f"{stem}.overview.{self.format}"), self.format)
