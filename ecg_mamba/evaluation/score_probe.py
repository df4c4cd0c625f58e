"""Scores classifiers of the five superclasses on records of several lengths."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np

from datasets_scripts.incart import HEADERS
from datasets_scripts.physionet import find_root
from datasets_scripts.ptb_xl import SUPERCLASSES
from modeling_ecg_mamba import Record

from ..loading import load_dataset
from ..metrics import auroc, macro, mean, resamples, top_hits
from .methods import CLASSIFICATION, Bench
from .tables import Cells, Table, over_row, size, sweep, transposed


def _has_incart(data_dir: Path | None) -> bool:
    """Without a folder, the databases are downloaded."""
    try:
        return data_dir is None or bool(find_root(data_dir, HEADERS))
    except FileNotFoundError:
        return False


def _records(bench: Bench, recipe: dict[str, Any]) -> tuple[Any, str]:
    options = recipe.get("options", {})
    if recipe["dataset"] == "ptb-xl":
        return bench.records("ptb-xl", **options), ""
    if _has_incart(bench.data_dir):  # nothing trains on it, so all its splits are scored
        splits = load_dataset("incart", data_dir=bench.data_dir, **options)
        return datasets.concatenate_datasets([*splits.values()]), "They are INCART's."
    rows = bench.records("ptb-xl", **options)
    chosen = np.random.default_rng(0).permutation(len(rows))[: recipe["stand_in_records"]]
    return rows.select(chosen), "They are a stand-in for INCART: PTB-XL records, each repeated."


def _lasting(record: Record, seconds: float) -> Record:
    """A record's middle, or the record repeated."""
    signal, length = record["signal"], round(seconds * record["sampling_rate"])
    start = max(0, (signal.shape[1] - length) // 2)
    return record | {"signal": signal.take(range(start, start + length), axis=1, mode="wrap")}


def score(bench: Bench, title: str, recipe: dict[str, Any]) -> Iterator[Table]:
    rows, origin = _records(bench, recipe)
    truth, patients = np.array(list(rows["labels"]), float), list(rows["patient_id"])
    records = rows.select_columns(["signal", "sampling_rate", "leads"])
    weights, found = resamples(patients), dict[str, Cells]()
    for method in bench.methods(recipe["classifiers"], CLASSIFICATION):
        method.labels(SUPERCLASSES)
        for seconds in recipe["seconds"]:
            logits = method.logits((_lasting(each, seconds) for each in records), SUPERCLASSES)
            measures = {
                "AUROC": macro(auroc(truth, logits, weights)),
                "accuracy": mean(top_hits(truth, logits, 1), weights),
                "top-2 recall": mean(top_hits(truth, logits, 2), weights),
            }
            for name, values in measures.items():
                found.setdefault(name, {}).setdefault(method.name, {})[str(seconds)] = values
    note = f"{size('records', patients)} {origin}".strip()
    for name, cells in found.items():
        yield from sweep(f"{title}: {name}", cells, 4, note, recipe)
        if name == "AUROC":
            change = transposed(over_row(transposed(cells), str(recipe["usual_seconds"])))
            usual = f"{title}: AUROC over that at {recipe['usual_seconds']} s"
            yield Table(usual, change, 4)
            if (reference := recipe["reference"]) in change and len(change) > 1:
                yield Table(f"{usual}, over {reference}", over_row(change, reference), 4)
