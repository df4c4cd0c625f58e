"""How long the shipped models take, through their pipelines and through the command."""

import argparse
import copy
import statistics
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch
from mixer import mixers

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from modeling_ecg_mamba.leads import STANDARD_LEADS

CASES = [  # records, leads, seconds, Hz
    (1, 1, 10, 360),
    (1, 12, 10, 500),
    (200, 1, 7.3, 513.625),
    (1, 2, 1800, 360),
    (1, 1, 4 * 3600, 128),
]
PEERS = ("transformers", "mambapy")
PEER_SECONDS = 1800  # the peers keep every state, so they are spared the longest input
BEATS = synthetic_record(0, 30)["signal"][0]
COMMANDS = {"ecg-denoising": ["denoise", "--plot"], "ecg-classification": ["classify"]}


class Peer(torch.nn.Module):
    """Another library's mixer in the place of ours, for one pass without padding."""

    def __init__(self, ours, library):
        super().__init__()
        self.peer = mixers(ours.d_model, ours.d_state, ours.d_inner // ours.d_model)[library].eval()
        self.peer.load_state_dict(ours.state_dict())

    def forward(self, x, mask, reverse, initial_state, return_final_state):
        out = self.peer(x.flip(1)).flip(1) if reverse else self.peer(x)
        return (out, None) if return_final_state else out


def with_peer(classifier, library):
    model = copy.deepcopy(classifier.model)
    for block in model.encoder.blocks:
        block.mixer = Peer(block.mixer, library)
    return ecg_mamba.pipeline("ecg-classification", model)


def record(leads, seconds, rate):
    """Beats in noise: the denoiser's work depends on how many it finds."""
    signal = np.random.default_rng(0).standard_normal((leads, round(seconds * rate)), np.float32)
    signal = signal / 10 + BEATS.take(
        (np.arange(signal.shape[1]) * 360 / rate).astype(int) % len(BEATS)
    )
    return {"signal": signal, "sampling_rate": rate, "leads": STANDARD_LEADS[:leads]}


def median_seconds(call, repeats):
    return statistics.median(timeit.repeat(call, number=1, repeat=repeats))


def time_pipelines(pipelines):
    print(f"| Input | {' | '.join(pipelines)} |\n|---|{'--:|' * len(pipelines)}")
    for pipeline in pipelines.values():
        pipeline(record(1, 60, 360))
    for count, leads, seconds, rate in CASES:
        records, cells = [record(leads, seconds, rate)] * count, []
        for name, pipeline in pipelines.items():
            call, repeats = partial(pipeline, records), 15 if count * seconds < 20 else 1
            spared = name in PEERS and seconds > PEER_SECONDS
            cells.append("" if spared else f"{median_seconds(call, repeats):.3g}")
        name = f"{count} x {leads}-lead {seconds:,} s at {rate} Hz"
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def time_commands(words):
    with tempfile.TemporaryDirectory() as folder:
        header = ecg_mamba.write(record(2, 1800, 360), Path(folder, "holter"))
        command = [sys.executable, "-m", "ecg_mamba", *words, header, "-o", f"{folder}/out"]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        print(f"| `{' '.join(words)}`, 2-lead 1,800 s | {median_seconds(run, 1):.3g} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=COMMANDS)
    task = parser.parse_args().task
    pipelines = {"Ours": ecg_mamba.pipeline(task)}
    if task == "ecg-denoising":
        pipelines["dr-net-mamba"] = ecg_mamba.pipeline(task, "dr-net-mamba")
    else:
        # The peers get the same small pieces of a long record, which suits them, but no state.
        for library in PEERS:
            pipelines[library] = with_peer(pipelines["Ours"], library)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, in seconds\n")
    time_pipelines(pipelines)
    time_commands(COMMANDS[task])


if __name__ == "__main__":
    main()
