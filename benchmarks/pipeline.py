"""How long the shipped denoiser takes, through the pipeline and through the command."""

import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch

import ecg_mamba

CASES = [  # records, leads, seconds, Hz
    (1, 1, 10, 360),
    (1, 12, 10, 500),
    (200, 1, 7.3, 513.625),
    (1, 2, 1800, 360),
    (1, 1, 4 * 3600, 128),
]


def record(leads, seconds, rate):
    signal = np.random.default_rng(0).standard_normal((leads, round(seconds * rate)), np.float32)
    return {"signal": signal, "sampling_rate": rate, "leads": None}


def median_seconds(call, repeats):
    return statistics.median(timeit.repeat(call, number=1, repeat=repeats))


def main():
    denoiser = ecg_mamba.pipeline("ecg-denoising")
    denoiser(record(1, 60, 360))
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {denoiser.device}\n")
    print("| Input | Seconds | ms for 10 s of one lead |\n|---|--:|--:|")
    for count, leads, seconds, rate in CASES:
        tens = count * leads * seconds / 10
        call = partial(denoiser, [record(leads, seconds, rate)] * count)
        took = median_seconds(call, 15 if tens < 20 else 1)
        name = f"{count} x {leads}-lead {seconds:,} s at {rate} Hz"
        print(f"| {name} | {took:.3g} | {1000 * took / tens:.1f} |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        header = ecg_mamba.write(record(2, 1800, 360), Path(folder, "holter"))
        commands = {
            "`denoise --plot`, 2-lead 1,800 s": [
                "denoise",
                header,
                "-o",
                f"{folder}/out",
                "--plot",
            ],
            "`--version`: imports alone": ["--version"],
        }
        for name, arguments in commands.items():
            command = [sys.executable, "-m", "ecg_mamba", *arguments]
            took = median_seconds(
                partial(subprocess.run, command, check=True, capture_output=True), 1
            )
            print(f"| {name} | {took:.3g} | |")


if __name__ == "__main__":
    main()
