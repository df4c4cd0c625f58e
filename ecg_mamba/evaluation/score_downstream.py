"""Scores classifiers on PTB-XL at 100 Hz: clean, noisy, and after each denoiser."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from datasets_scripts.ptb_xl import SUPERCLASSES
from modeling_ecg_mamba import Record

from ..labels import PTB_XL_CLASSES, label_matrix, list_classes
from ..metrics import auroc, by_label, fit_temperature, macro, ratio, resamples
from ..noise import Noise
from ..targets import in_protocol_band
from .methods import CLASSIFICATION, DENOISING, Bench, Method
from .tables import Cells, Table, over_row, size, transposed

CLEAN, NOISY, FILTERED = "Clean", "Noisy", "Butterworth"


def _clean(rows: Any, recipe: dict[str, Any]) -> list[Record]:
    records = rows.select_columns(["signal", "sampling_rate", "leads"])
    return [in_protocol_band(each) if recipe["band_pass"] else each for each in records]


def _conditions(bench: Bench, rows: Any, recipe: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    records = _clean(rows, recipe)
    yield CLEAN, records
    if level := recipe.get("noise"):
        noise = Noise.from_nstdb(bench.data_dir, bench.split)
        for i, record in enumerate(records):
            target = record if recipe["band_pass"] else in_protocol_band(record)
            added = noise.add(target, level, i)["signal"] - target["signal"]
            records[i] = record | {"signal": record["signal"] + added}
        yield NOISY, records
    for method in bench.methods(recipe["methods"], DENOISING, recipe.get("parts", "")):
        pairs = zip(records, method.denoise(records), strict=True)
        yield method.name, [record | {"signal": signal} for record, signal in pairs]


@dataclass
class Judge:
    """A classifier, calibrated on clean validation records, and its logits in each condition."""

    method: Method
    classes: dict[str, list[str]]  # those of its labels that PTB-XL has, superclasses first
    temperature: float = 1.0
    logits: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def calibrated(cls, method: Method, rows: Any, recipe: dict[str, Any]) -> "Judge":
        known = PTB_XL_CLASSES | {name: [name] for name in list_classes(rows, "diagnostic")}
        labels = method.labels(SUPERCLASSES)
        judge = cls(method, {name: group for name, group in known.items() if name in labels})
        judge.temperature = fit_temperature(judge.truth(rows), judge.scores(_clean(rows, recipe)))
        return judge

    def truth(self, rows: Any) -> np.ndarray:
        return label_matrix(rows, list(self.classes.values()))

    def scores(self, records: list[Record]) -> np.ndarray:
        return self.method.logits(records, list(self.classes)) / self.temperature

    def tables(self, title: str, rows: Any) -> Iterator[Table]:
        truth, names, patients = self.truth(rows), [*self.classes], list(rows["patient_id"])
        weights, main = resamples(patients), slice(len(SUPERCLASSES))
        found = {name: by_label(truth, each, weights) for name, each in self.logits.items()}
        start = NOISY if NOISY in found else CLEAN
        note = f"{size('records', patients)} The temperature is {self.temperature:.2f}."
        cells = _summary(found, main, start)
        diagnosed = weights * truth[:, main].any(1)  # as in the published figures
        for name, each in self.logits.items():
            value = macro(auroc(truth[:, main], each[:, main], diagnosed))
            cells[name]["AUROC, records with a superclass"] = value
        yield Table(f"{title}: superclasses", cells, 4, note, "AUROC")
        if fine := [i for i, name in enumerate(names) if name.startswith("diagnostic/")]:
            yield Table(f"{title}: {len(fine)} labels", _summary(found, fine, start), 4)
        shown = len(names) - len(fine)
        for measure, values in transposed(found).items():
            cells = {name: dict(zip(names, each.T, strict=True)) for name, each in values.items()}
            yield Table(f"{title}: {measure} by class", transposed(cells), 3, shown=shown)
            if measure == "AUROC":
                change = transposed(over_row(cells, start))
                yield Table(f"{title}: AUROC over {start} by class", change, 4, shown=shown)


def _summary(found: Cells, columns: Any, start: str) -> Cells:
    cells = {
        name: {measure: macro(values[:, columns]) for measure, values in own.items()}
        for name, own in found.items()
    }
    aurocs = {name: own["AUROC"] for name, own in cells.items()}
    for name, own in cells.items():
        gains = {f"over {start}": aurocs[name] - aurocs[start]}
        # A plain filter wins back most, so the share of what it leaves is the harder measure.
        for base, column in ((NOISY, "share won back"), (FILTERED, "share of the rest")):
            lost = aurocs[CLEAN] - aurocs.get(base, aurocs[CLEAN])
            if np.mean(lost > 0) > 0.975:  # a share of what may be nothing means nothing
                gains[column] = ratio(aurocs[name] - aurocs[base], lost)
        cells[name] = {"AUROC": aurocs[name]} | gains | own
    return cells


def score(bench: Bench, title: str, recipe: dict[str, Any]) -> Iterator[Table]:
    options = recipe.get("options", {})
    rows, validation = (bench.records("ptb-xl", each, **options) for each in (None, "validation"))
    judges = [
        # Comparisons that differ in their noise alone share the calibration and the clean scores.
        bench.once(
            f"judge {method.name} {recipe['band_pass']} {options}",
            partial(Judge.calibrated, method, validation, recipe),
        )
        for method in bench.methods(recipe["classifiers"], CLASSIFICATION)
    ]
    for name, records in _conditions(bench, rows, recipe) if judges else ():
        for judge in judges:
            if name == CLEAN:
                judge.logits = {
                    CLEAN: judge.logits[CLEAN] if judge.logits else judge.scores(records)
                }
            else:
                judge.logits[name] = judge.scores(records)
    for judge in judges:
        yield from judge.tables(f"{title}, {judge.method.name}", rows)
