"""Labels from a dataset's lists of classes, each named as "column/class"."""

from collections.abc import Sequence
from typing import Any

import numpy as np

PTB_XL_CLASSES = {name: [f"superclasses/{name}"] for name in ("NORM", "MI", "STTC", "CD", "HYP")}
PTB_XL_CLASSES["AF"] = ["statements/AFIB", "statements/AFLT"]


def list_classes(dataset: Any, column: str) -> list[str]:
    names = getattr(getattr(dataset.features.get(column), "feature", None), "names", None)
    if names is None:
        raise ValueError(f"The dataset has no column {column!r} that lists classes.")
    return [f"{column}/{name}" for name in names]


def _members(dataset: Any, column: str, count: int) -> np.ndarray:
    table = np.zeros((count, len(dataset)), bool)
    if column in dataset.features:
        for row, classes in enumerate(dataset.select_columns(column).with_format(None)[:][column]):
            table[classes, row] = True
    return table


def label_matrix(dataset: Any, groups: Sequence[Sequence[str]]) -> np.ndarray:
    """(records, groups): 1 where a record has any class of the group, and NaN where it may."""
    present: dict[str, np.ndarray] = {}
    unknown: dict[str, np.ndarray] = {}
    for column in {name.partition("/")[0] for group in groups for name in group}:
        names = list_classes(dataset, column)
        present |= dict(zip(names, _members(dataset, column, len(names)), strict=True))
        unknown |= dict(zip(names, _members(dataset, f"unknown_{column}", len(names)), strict=True))
    if absent := [name for group in groups for name in group if name not in present]:
        raise ValueError(f"The dataset has no class {', '.join(absent)}.")
    has, may = (
        np.stack([np.any([table[name] for name in group], axis=0) for group in groups], axis=1)
        for table in (present, unknown)
    )
    return np.where(may & ~has, np.nan, has).astype(np.float32)
