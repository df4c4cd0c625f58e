"""A module for `evaluate.load`, which copies this file: so its imports are absolute."""

from typing import Any

import datasets
import evaluate
import numpy as np

from ecg_mamba.metrics import by_label, macro, mean, top_hits


class EcgClassification(evaluate.Metric):
    """Means over labels, from each record's logits and its labels of 0, 1 or NaN for unknown."""

    def _info(self) -> Any:
        values = datasets.List(datasets.Value("float64"))
        features = datasets.Features({"predictions": values, "references": values})
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def _compute(
        self, predictions: Any, references: Any, temperature: float = 1.0
    ) -> dict[str, float]:
        if len({len(each) for each in (*predictions, *references)}) > 1:
            raise ValueError("All predictions and references must have one length.")
        labels, logits = np.array(references, float), np.array(predictions, float) / temperature
        if not np.isin(np.nan_to_num(labels), (0, 1)).all() or not np.isfinite(logits).all():
            raise ValueError("The references must be 0, 1 or NaN, and the predictions finite.")
        once = np.ones((1, len(labels)))
        found = {name.lower(): macro(each) for name, each in by_label(labels, logits, once).items()}
        for name, count in (("accuracy", 1), ("top_2_recall", 2)):
            found[name] = mean(top_hits(labels, logits, count), once)
        return {name: float(values[0]) for name, values in found.items()}
