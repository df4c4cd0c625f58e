"""Datasets by name."""

import importlib
from pathlib import Path
from typing import Any

# Imported on demand: `datasets` is slow to import, and inference does not need it.
BUILDERS = {
    "ptb-xl": "PTBXL",
    "european-st-t": "EuropeanSTT",
    "incart": "INCART",
    "mimic-iv-ecg": "MIMICIVECG",
    "qt": "QT",
    "nstdb": "NSTDB",
    "synthetic": "Synthetic",
    "folder": "Folder",
}
PHYSIONET_NAMES = {"edb": "european-st-t", "incartdb": "incart", "qtdb": "qt"}


def _builder(name: str, options: dict[str, Any]) -> Any:
    if (name := PHYSIONET_NAMES.get(name, name)) not in BUILDERS:
        raise ValueError(f"Unknown dataset {name!r}: choose from {', '.join(BUILDERS)}.")
    module = importlib.import_module(f"datasets_scripts.{name.replace('-', '_')}")
    return getattr(module, BUILDERS[name])(**options)


def load_dataset(
    name: str, split: str | None = None, streaming: bool = False, **options: Any
) -> Any:
    """A `DatasetDict`, or one `split` of it, whose rows are records with labels."""
    return _builder(name, options).load(split, streaming)


def load_from(data_dir: Path | None, name: str, split: str, options: dict[str, Any]) -> Any:
    """A split as a recipe names it, from the folder of all databases."""
    place: dict[str, Any] = {} if name == "synthetic" else {"data_dir": data_dir}
    return load_dataset(name, split, **place, **options)


def export_dataset(name: str, folder: str | Path, **options: Any) -> Path:
    """Write a dataset into a new folder, as Parquet with a card."""
    return _builder(name, options).export(folder)
