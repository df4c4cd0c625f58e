"""The pictures that go with a denoised file."""

import functools
from dataclasses import dataclass
from typing import Any

from modeling_ecg_mamba.reading import ECG

from ..plotting import FORMATS, check_start, overview_figure, paper_figure, save
from ..registry import pipeline
from .batches import LONG_SECONDS, SEGMENT_SECONDS
from .drafts import Drafts


@functools.cache
def _classifier(device: Any) -> Any:
    return pipeline("ecg-classification", device=device)


def _scores(ecg: ECG, device: Any) -> dict[str, Any] | None:
    """Like the pipeline's, but with segments that come one by one. None if it refuses the leads."""
    classifier = _classifier(device)
    try:
        (job,) = classifier.run_jobs([classifier.preprocess(ecg, segment_seconds=SEGMENT_SECONDS)])
        return next(spans := classifier.spans(job)) | {"segments": spans}
    except ValueError:
        return None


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
            figure = overview_figure(before, after, _scores(before, device))
            save(figure, drafts.add(f"{stem}.overview.{self.format}"), self.format)
