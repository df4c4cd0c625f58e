"""The command's arguments. This imports nothing slow, so that `--help` answers at once."""

import argparse
from pathlib import Path
from typing import NoReturn

from . import __version__
from .evaluation import EXPERIMENTS

INPUTS = "a WFDB, EDF, BDF, DICOM, NumPy or text file, or a folder of them"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def _add_model_and_reading(command: argparse.ArgumentParser) -> None:
    command.add_argument("--model", help="a shipped model's name, a folder or a Hub id")
    command.add_argument("--device", help="such as cpu; default: a GPU if any")
    command.add_argument("--sampling-rate", type=float, metavar="HZ", help="if the file has none")
    command.add_argument("--units", help="V, mV or uV, if the file has none")
    command.add_argument(
        "--leads",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="NAMES",
        help="such as II,V1, if the file does not say which they are",
    )


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        "ecg-mamba", description="Mamba models for ECG. Research software, not a medical device."
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="denoise a synthetic ECG and plot it")
    demo.add_argument(
        "-o", "--output", type=Path, default="out", metavar="DIR", help="default: out"
    )

    denoise = commands.add_parser("denoise", help="denoise records")
    denoise.add_argument("inputs", nargs="+", metavar="INPUT", help=INPUTS)
    denoise.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    denoise.add_argument(
        "--format", choices=["wfdb", "edf", "bdf", "csv"], help="default: the input's, or else wfdb"
    )
    denoise.add_argument(
        "--plot",
        action="store_true",
        help="also plot 10 s before and after, and a long record's overview",
    )
    denoise.add_argument("--plot-format", choices=["png", "svg", "pdf"], help="default: png")
    denoise.add_argument("--plot-start", type=float, metavar="SECONDS", help="plot from this time")
    _add_model_and_reading(denoise)

    for name, purpose in (
        ("classify", "score records for diagnoses"),
        ("embed", "turn records into vectors"),
    ):
        score = commands.add_parser(name, help=purpose)
        score.add_argument("inputs", nargs="+", metavar="INPUT", help=INPUTS)
        score.add_argument(
            "-o", "--output", type=Path, help="a .csv, .json or .parquet file, or a folder"
        )
        score.add_argument(
            "--segment-seconds", type=float, metavar="SECONDS", help="add a row for each segment"
        )
        _add_model_and_reading(score)

    train = commands.add_parser("train", help="run a recipe, or resume it")
    train.add_argument("recipe", type=Path, metavar="RECIPE")
    train.add_argument("-o", "--output", metavar="DIR", help="default: runs/<the recipe's name>")

    evaluate = commands.add_parser("evaluate", help="run one of the papers' experiments")
    evaluate.add_argument(
        "experiment", choices=EXPERIMENTS, metavar="EXPERIMENT", help=", ".join(EXPERIMENTS)
    )
    evaluate.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    evaluate.add_argument(
        "--model",
        action="append",
        default=[],
        help="score this checkpoint, and train nothing; may be repeated",
    )
    evaluate.add_argument(
        "--train", action="store_true", help="with --model, train the baselines too"
    )
    budget = evaluate.add_mutually_exclusive_group()
    for name, purpose in (("quick", "a smoke test"), ("full", "train as long as the papers do")):
        budget.add_argument(
            f"--{name}", dest="budget", action="store_const", const=name, help=purpose
        )
    evaluate.add_argument(
        "--split", choices=["validation", "test"], default="test", help="default: test"
    )
    evaluate.add_argument(
        "--runs", metavar="DIR", help="for trained models; default: runs/experiments"
    )
    evaluate.add_argument("--device", help="to score on, such as cpu; default: a GPU if any")
    for command in (train, evaluate):
        command.add_argument(
            "--data-dir", metavar="DIR", help="a folder of the databases; default: download"
        )

    upload = commands.add_parser("publish", help="upload a model to the Hugging Face Hub")
    upload.add_argument("model", metavar="MODEL", help="a folder, or a shipped model's name")
    upload.add_argument("repo", metavar="REPO", help="such as name/model")
    upload.add_argument("--private", action="store_true", help="if the repo is new")

    app = commands.add_parser("app", help="serve a page on this computer, to try the models")
    app.add_argument("--port", type=int, help="default: the first free one from 7860")
    app.add_argument("--publish", metavar="SPACE", help="instead, upload it as name/space")
    app.add_argument("--private", action="store_true", help="if the Space is new")
    return top
