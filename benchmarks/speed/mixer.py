"""MambaMixer beside transformers' mixer, eager and compiled, and mambapy, with the same weights."""

import os
import subprocess
import sys
from functools import partial

import mambapy.mamba
import torch
import transformers
from measuring import figure, medians, of_the_limit, peak_rise, product, row, seconds, table
from transformers.models.mamba.modeling_mamba import MambaMixer as TransformersMixer

from modeling_ecg_mamba import MambaMixer

SHAPES = {  # batch, time, d_model, d_state, expand
    "`denoiser`, one lead": (1, 225, 96, 8, 1),
    "`denoiser`, a batch": (32, 225, 96, 8, 1),
    "`classifier`, one record": (1, 1000, 128, 8, 1),
    "`classifier`, a batch": (8, 1000, 128, 8, 1),
    "`dr-net-mamba`, one lead": (1, 180, 48, 256, 4),
    "Odd sizes": (3, 777, 100, 16, 2),
    "Width 384": (2, 1000, 384, 16, 2),
    "The paper's encoder": (1, 2500, 512, 16, 2),
}
PEERS = ("transformers", "compiled", "mambapy")
TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
}


def peer_of(ours, library):
    d_model, d_state, expand = ours.d_model, ours.d_state, ours.d_inner // ours.d_model
    if library == "mambapy":
        config = mambapy.mamba.MambaConfig(d_model, 1, d_state=d_state, expand_factor=expand)
        peer = mambapy.mamba.MambaBlock(config)
    else:
        config = transformers.MambaConfig(hidden_size=d_model, state_size=d_state, expand=expand)
        peer = TransformersMixer(config, 0)
    peer.load_state_dict(ours.state_dict())
    if library == "compiled":
        peer.compile(dynamic=False, fullgraph=True)
    return peer


def forward(mixer, x):
    with torch.no_grad():
        return mixer(x)


def training(mixer, x):
    mixer(inputs := x.detach().requires_grad_()).backward(x)
    mixer.zero_grad()
    return inputs.grad


def affordable(mode, mixer, x, limit):
    """All of `x`, or a start of it that alone takes over `limit` seconds.

    Eager, transformers' backward pass is quadratic in time, and would take minutes.
    """
    starts = (x[:, : x.shape[1] // 2**halvings] for halvings in (5, 4, 3, 2, 1))
    return next((each for each in starts if seconds(partial(mode, mixer, each)) > limit), x)


def compare(name, mode, ours, x):
    torch.compiler.reset()
    peers = {each: peer_of(ours, each).train(mode is training) for each in PEERS}
    calls = {name: partial(mode, mixer, x) for name, mixer in {"ours": ours, **peers}.items()}
    torch.testing.assert_close(result := calls["ours"](), calls["mambapy"](), **TOLERANCE)
    agrees = torch.allclose(result, calls["compiled"](), **TOLERANCE)
    start = affordable(mode, peers["transformers"], x, max(0.3, 1.5 * seconds(calls["compiled"])))
    calls["transformers"] = partial(mode, peers["transformers"], start)
    limit, *found = medians(product, *calls.values())
    times = dict(zip(calls, found, strict=True))
    cut = None if start is x else "transformers"
    fastest = min((each for each in PEERS if each != cut), key=times.get)
    row(
        f"{name}: {' x '.join(map(str, x.shape))}" + " (compiled is wrong)" * (not agrees),
        *("> " * (each == cut) + figure(1000 * time) for each, time in times.items()),
        f"{times[fastest] / times['ours']:.1f}x",
        of_the_limit(ours, calls["ours"], times["ours"], limit),
        *(f"{peak_rise(calls[each]):,.1f}" for each in ("ours", fastest)),
    )


def run(_):
    avx2 = AVX2.items() <= os.environ.items()
    for mode in (forward, training):
        columns = ("Ours, ms", *PEERS, "Speed-up", "Of the limit", "Ours, MB", "Fastest peer, MB")
        table(f"The Mamba layer: {mode.__name__}{', AVX2 alone' * avx2}", "Input", *columns)
        for name in ["`classifier`, one record", "Width 384"] if avx2 else SHAPES:
            batch, time, d_model, d_state, expand = SHAPES[name]
            ours = MambaMixer(d_model, d_state, expand=expand)
            compare(name, mode, ours, torch.randn(batch, time, d_model))


def run_with_avx2(_):
    """In a new process, since each library reads its setting once."""
    command = [sys.executable, os.path.dirname(__file__), "mixer"]
    subprocess.run(command, env=os.environ | AVX2, check=True)
