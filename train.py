"""Run or resume a recipe: `accelerate launch train.py RECIPE [--data-dir DIR] [-o DIR]`."""

import sys

from ecg_mamba.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
