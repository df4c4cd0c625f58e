"""What the benchmarks of quality share."""

import argparse
import json
from pathlib import Path

import numpy as np

from ecg_mamba.labels import PTB_XL_CLASSES, label_matrix
from ecg_mamba.metrics import auroc, with_interval


def scoring_parser(description, databases):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data_dir", type=Path, help=f"a folder with {databases}")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    parser.add_argument("-o", "--output", type=Path, help="a JSON file for the results")
    return parser


def truth(rows):
    """(records, 6): the superclasses, then AF."""
    return label_matrix(rows, list(PTB_XL_CLASSES.values()))


def score_matrix(results):
    """The pipeline's results in the order of `truth`, for the labels that the model has."""
    by_label = [{each["label"]: each["score"] for each in result} for result in results]
    return np.array([[row[name] for name in PTB_XL_CLASSES if name in row] for row in by_label])


def macro_auroc(labels, scores, columns=slice(5)):
    """A statistic of row indices, for `summary`."""
    return lambda rows: auroc(labels[rows, columns], scores[rows, columns]).mean()


def difference(first, second):
    return lambda rows: first(rows) - second(rows)


def summary(statistic, patients):
    value, low, high = (round(each, 4) for each in with_interval(statistic, patients))
    return {"value": value, "interval": [low, high]}


def report(results, path):
    """Print results as JSON with a line for each, and save them if `path` is given."""
    lines = (f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in results.items())
    text = "{\n" + ",\n".join(lines) + "\n}"
    print(text)
    if path:
        path.write_text(text + "\n")
