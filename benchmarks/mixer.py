"""MambaMixer beside transformers' mixer and mambapy: float32, on the CPU, with the same weights.

Prints a Markdown table. Memory is the rise in peak resident size, which needs Linux and glibc.
"""

import argparse
import ctypes
import statistics
import time
from functools import partial

import mambapy.mamba
import torch
import transformers
from memory import with_peak_rise
from transformers.models.mamba.modeling_mamba import MambaMixer as TransformersMixer

from modeling_ecg_mamba import MambaMixer

SHAPES = [  # batch, time, d_model, d_state, expand
    (1, 180, 48, 256, 4),  # DR-net-Mamba's bottleneck on one 10 s lead
    (4, 180, 48, 256, 4),
    (1, 250, 64, 8, 2),
    (16, 250, 64, 8, 2),
    (3, 777, 100, 16, 2),
    (2, 1000, 384, 16, 2),
    (1, 2500, 512, 16, 2),  # the token-free encoder on one 10 s record
]


def mixers(d_model, d_state, expand):
    ours = MambaMixer(d_model, d_state, expand=expand)
    config = transformers.MambaConfig(hidden_size=d_model, state_size=d_state, expand=expand)
    block = mambapy.mamba.MambaConfig(d_model, 1, d_state=d_state, expand_factor=expand)
    peers = {
        "transformers": TransformersMixer(config, 0),
        "mambapy": mambapy.mamba.MambaBlock(block),
    }
    x = torch.randn(1, 40, d_model)
    for peer in peers.values():
        peer.load_state_dict(ours.state_dict())
        torch.testing.assert_close(ours(x), peer(x), rtol=1e-3, atol=1e-4)
    return {"ours": ours, **peers}


def forward(mixer, x):
    with torch.no_grad():
        mixer.eval()(x)


def training(mixer, x):
    mixer.train()(x.detach().requires_grad_()).square().mean().backward()
    mixer.zero_grad()


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(call, budget):
    """The median time in ms after one warm-up call, and that call's peak memory in MB."""
    ctypes.CDLL(None).malloc_trim(0)
    first, memory = with_peak_rise(partial(seconds, call))
    times = [first]
    if times[0] < 2 * budget:  # a slower call is not worth repeating
        times = [seconds(call) for _ in range(max(3, int(budget / times[0])))]
    return 1000 * statistics.median(times), memory


def affordable_length(mode, mixer, x, limit):
    """All of `x`, or a start of it that alone takes over `limit` ms.

    transformers' backward pass is quadratic in time, and would take minutes.
    """
    for length in (x.shape[1] // 2**halvings for halvings in (4, 3, 2, 1)):
        if 1000 * seconds(partial(mode, mixer, x[:, :length])) > limit:
            return length
    return x.shape[1]


def row(mode, contenders, x, budget):
    mode(contenders["ours"], x[:, :40])  # loads the kernels
    ours, other = (
        measure(partial(mode, contenders[name], x), budget) for name in ("ours", "mambapy")
    )
    slow = contenders["transformers"]
    length = affordable_length(mode, slow, x, max(500, 1.5 * other[0]))
    stock = measure(partial(mode, slow, x[:, :length]), budget)
    marks = ("", "> " if length < x.shape[1] else "", "")
    times, memories = zip(ours, stock, other, strict=True)
    return [
        *(f"{mark}{ms:,.{2 if ms < 10 else 0}f}" for mark, ms in zip(marks, times, strict=True)),
        f"{min(times[1:]) / times[0]:.1f}x",
        *(f"{mark}{mb:,.0f}" for mark, mb in zip(marks, memories, strict=True)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.4, help="to spend on each timing")
    budget = parser.parse_args().seconds
    transformers.logging.set_verbosity_error()
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads\n")
    peers = "transformers | mambapy"
    print(f"| Input | Pass | Ours, ms | {peers} | Speed-up | Ours, MB | {peers} |")
    print("|---|---|" + "--:|" * 7)
    for batch, length, d_model, d_state, expand in SHAPES:
        contenders, x = mixers(d_model, d_state, expand), torch.randn(batch, length, d_model)
        for mode in (forward, training):
            name = f"{batch} x {length} x {d_model}, {d_state} states"
            cells = [name, mode.__name__, *row(mode, contenders, x, budget)]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
