"""Times every feature on the CPU, beside its peers, and prints Markdown tables.

It needs the dev extra, Linux and a C++ compiler. Nothing else should run meanwhile.
"""

import argparse
import os
from pathlib import Path

os.environ["CUDA_VISIBLE_DEVICES"] = ""

import commands
import datasets
import loaders
import mixer
import models
import torch
import training
import transformers
from measuring import PRODUCT_FLOPS, medians, product

import pipelines

SECTIONS = {
    "mixer": mixer.run,
    "avx2": mixer.run_with_avx2,
    "models": models.run,
    "pipelines": pipelines.run,
    "commands": commands.run,
    "loaders": loaders.run,
    "training": training.run,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"by default all of: {', '.join(SECTIONS)}")
    parser.add_argument("--data-dir", type=Path, help="with ptb-xl, qtdb and nstdb")
    options = parser.parse_args()
    chosen = options.sections or [*SECTIONS]
    if unknown := set(chosen) - SECTIONS.keys():
        parser.error(f"there is no section {', '.join(unknown)}")
    if {"loaders", "training"} & {*chosen} and not options.data_dir:
        parser.error("loaders and training need --data-dir")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    datasets.disable_progress_bars()
    print(
        f"\ntorch {torch.__version__}, transformers {transformers.__version__},",
        f"{torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads,",
        f"{PRODUCT_FLOPS / medians(product)[0] / 1e9:.0f} GFLOP/s",
    )
    for name in chosen:
        SECTIONS[name](options)


main()
