"""Pictures of records. They show lead names, and no other text of a file, nor its name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from modeling_ecg_mamba.reading import ECG, open_ecg

from ..files.drafts import drafting
from ..files.results import RecordResult
from .overview import overview_figure
from .paper import MM_PER_INCH, check_start, paper_figure

__all__ = [
    "FORMATS",
    "check_start",
    "overview_figure",
    "paper_figure",
    "plot",
    "plot_overview",
    "save",
]
FORMATS = ("png", "svg", "pdf")


def save(figure: Figure, path: Path, format: str) -> None:
    figure.savefig(path, format=format, dpi=6 * MM_PER_INCH)  # whole pixels, for an even grid


def _opened(source: Any) -> ECG:
    return RecordResult(source) if isinstance(source, dict) else open_ecg(source)  # type: ignore[arg-type]


def _save_as(figure: Figure, path: str | os.PathLike[str]) -> Path:
    path = Path(path).expanduser()
    if (format := path.suffix.lower()[1:]) not in FORMATS:
        raise ValueError(f"{path} must end in {', '.join(FORMATS)}.")
    with drafting(path.parent) as drafts:
        save(figure, drafts.add(path.name), format)
        return drafts.finish(path.parent)[0]


def plot(versions: Any, path: str | os.PathLike[str], start: float = 0) -> Path:
    """Save 10 s on ECG paper: of a record or a file, or of several by their titles."""
    several = isinstance(versions, Mapping) and "signal" not in versions
    titled = versions if several else {"": versions}
    return _save_as(paper_figure({key: _opened(each) for key, each in titled.items()}, start), path)


def plot_overview(
    before: Any, after: Any, path: str | os.PathLike[str], scores: Any = None
) -> Path:
    """Save the noise that was removed over time, and any `scores` of a classifier's segments."""
    return _save_as(overview_figure(_opened(before), _opened(after), scores), path)
