"""The shipped models through their pipelines, from one short record to a day."""

import copy
import time
from functools import partial

import numpy as np
import torch
from measuring import medians, row, seconds, table
from mixer import PEERS, peer_of

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from modeling_ecg_mamba.leads import STANDARD_LEADS

CASES = [  # records, leads, seconds, Hz
    (1, 1, 10, 360),
    (1, 12, 10, 500),
    (37, 3, 7.3, 513.625),
    (100, 12, 10, 500),
    (2000, 1, 10, 250),
    (1, 2, 1800, 360),
    (1, 1, 24 * 3600, 128),
]
MOST_FOR_DR_NET = 3600  # seconds of all leads together: it would take minutes over a day
BEATS = synthetic_record(0, 30)["signal"][0]


def record(leads, seconds, rate):
    """Beats in noise: the denoiser's work depends on how many it finds."""
    signal = np.random.default_rng(0).standard_normal((leads, round(seconds * rate)), np.float32)
    steps = (np.arange(signal.shape[1]) * 360 / rate).astype(int) % len(BEATS)
    signal = signal / 10 + BEATS.take(steps)
    return {"signal": signal, "sampling_rate": rate, "leads": STANDARD_LEADS[:leads]}


def describe(count, leads, seconds, rate):
    return f"{count:,} x {leads}-lead {seconds:,} s at {rate} Hz"


class Clocked:
    """A pipeline that notes the time of its calls, and how much of it goes to the bare model."""

    def __init__(self, task):
        self.pipeline, self.inside, self.whole = ecg_mamba.pipeline(task), 0, 0
        denoising = task == "ecg-denoising"
        owner = self.pipeline.model if denoising else self.pipeline.encoder
        name = "forward" if denoising else "sums"
        setattr(owner, name, partial(self._bare, getattr(owner, name)))
        self.pipeline(record(1, 60, 360))

    def _bare(self, function, *arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        self.inside += time.perf_counter() - start
        return result

    def __call__(self, records):
        self.whole += seconds(partial(self.pipeline, records))

    def over_bare(self):
        """Since this was last asked."""
        ratio, self.inside, self.whole = self.inside and self.whole / self.inside, 0, 0
        return f"{ratio:.2f}"


def denoising():
    columns = ("`denoiser`, ms", "Per second of a lead", "Over the bare model")
    table("Denoising", "Input", *columns, "`dr-net-mamba`, ms", "Speed-up")
    ours, other = Clocked("ecg-denoising"), ecg_mamba.pipeline("ecg-denoising", "dr-net-mamba")
    for count, leads, length, rate in CASES:
        records, amount = [record(leads, length, rate)] * count, count * leads * length
        parts = -(-amount // MOST_FOR_DR_NET)
        part = records[: int(count / parts)] or [record(leads, length / parts, rate)]
        ours.over_bare()
        own, peer = medians(partial(ours, records), partial(other, part))
        peer *= amount * rate / sum(each["signal"].size for each in part)
        cells = [1000 * own, 1000 * own / amount, ours.over_bare(), 1000 * peer]
        row(describe(count, leads, length, rate), *cells, f"{peer / own:.1f}x")


def encoding(title, task, cases):
    table(title, "Input", "ms", "Per second", "Over the bare model")
    ours = Clocked(task)
    for count, leads, length, rate in cases:
        ours.over_bare()
        (own,) = medians(partial(ours, [record(leads, length, rate)] * count))
        cells = [1000 * own, 1000 * own / count / length, ours.over_bare()]
        row(describe(count, leads, length, rate), *cells)


class Peer(torch.nn.Module):
    """Another library's mixer in the place of ours, for one pass without padding."""

    def __init__(self, ours, library):
        super().__init__()
        self.peer = peer_of(ours, library).eval()

    def forward(self, x, mask, reverse, initial_state, return_final_state):
        out = self.peer(x.flip(1)).flip(1) if reverse else self.peer(x)
        return (out, None) if return_final_state else out


def beside_peers():
    """The peers take records one by one, which suits them best."""
    table("Classifying with each peer's mixer", "Input", "Ours, ms", *PEERS, "Speed-up")
    torch.compiler.reset()
    pipelines = [ours := ecg_mamba.pipeline("ecg-classification")]
    for library in PEERS:
        model = copy.deepcopy(ours.model)
        for block in model.encoder.blocks:
            block.mixer = Peer(block.mixer, library)
        pipelines.append(ecg_mamba.pipeline("ecg-classification", model, batch_size=1))
        pipelines[-1](record(12, 10, 500))
    for count in (1, 16):
        records = [record(12, 10, 500)] * count
        times = medians(*(partial(each, records) for each in pipelines))
        lead = f"{min(times[1:]) / times[0]:.1f}x"
        row(describe(count, 12, 10, 500), *(1000 * each for each in times), lead)


def run(_):
    denoising()
    encoding("Classifying", "ecg-classification", CASES)
    encoding("Embedding", "ecg-feature-extraction", [CASES[1], CASES[3], CASES[5]])
    beside_peers()
