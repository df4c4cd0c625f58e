"""Time, memory, and the distance from the machine's limit. Memory needs Linux and glibc."""

import ctypes
import re
import statistics
import time
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from modeling_ecg_mamba import MambaMixer
from modeling_ecg_mamba.layers import Linear

BUDGET = 0.5  # seconds for each timing
SCAN_FLOPS = 20  # to update and read one state: the exponential's polynomial is most of it
LAYER, ROWS = Linear(1024, 1024), torch.randn(1024, 1024)
PRODUCT_FLOPS = 2 * 1024**3


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def medians(*calls):
    """Each call's median seconds after a warm-up, or its one time if that takes over 2 s.

    The calls take three turns each, so that a slow spell of the machine falls on them all.
    """
    firsts, times = [*map(seconds, calls)], [[] for _ in calls]
    for _ in range(3):
        for call, first, own in zip(calls, firsts, times, strict=True):
            end = time.perf_counter() + BUDGET / 3
            while first < 2 and time.perf_counter() < end:
                own.append(seconds(call))
    return [statistics.median(own or [first]) for first, own in zip(firsts, times, strict=True)]


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peak_rise(call):
    """The MB that `call` needs above what is resident already."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    call()
    return _megabytes("VmHWM") - before


@torch.no_grad()
def product():
    """A large float32 matrix product, whose rate we take as the machine's limit."""
    LAYER(ROWS)


def of_the_limit(module, call, own_seconds, product_seconds):
    """The rate of the products, convolutions and scans of `call`, over that of `product`."""
    updates = []

    def count(mixer, inputs):
        passes = 3 if torch.is_grad_enabled() else 1  # as for a product: backward costs two
        updates.append(passes * inputs[0][..., 0].numel() * mixer.A_log.numel())

    mixers = [each for each in module.modules() if isinstance(each, MambaMixer)]
    hooks = [each.register_forward_pre_hook(count) for each in mixers]
    with FlopCounterMode(display=False) as counter:
        call()
    for hook in hooks:
        hook.remove()
    flops = counter.get_total_flops() + SCAN_FLOPS * sum(updates)
    return f"{flops / own_seconds / (PRODUCT_FLOPS / product_seconds):.0%}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells):
    print("|", " | ".join(c if isinstance(c, str) else figure(c) for c in cells), "|", flush=True)
