"""The CPU kernels beside other threads and processes."""

import os
import subprocess
import sys

import numba
import pytest
import torch
from torch.utils.data import DataLoader

from modeling_ecg_mamba import MambaMixer

TWO_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import torch
from modeling_ecg_mamba import MambaMixer

mixer, x = MambaMixer(64), torch.randn(4, 200, 64)
def step(_):
    return torch.autograd.grad(mixer(x).square().sum(), mixer.A_log)[0]

torch.set_num_threads(1)
expected = step(0)
assert torch.get_num_threads() == 1, "starting Numba changed torch's thread count"
torch.set_num_threads(3)
with ThreadPoolExecutor(2) as pool:
    for found in pool.map(step, range(12)):
        torch.testing.assert_close(found, expected)
assert torch.get_num_threads() == 3
"""


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_calls_from_two_threads_agree(layer):
    environment = os.environ | {"NUMBA_THREADING_LAYER": layer, "NUMBA_NUM_THREADS": "4"}
    subprocess.run([sys.executable, "-c", TWO_THREADS], env=environment, check=True, timeout=200)


@pytest.mark.parametrize("threads", [1, 2])
def test_kernels_use_torchs_thread_count(monkeypatch, request, threads):
    before, requested = torch.get_num_threads(), []
    request.addfinalizer(lambda: torch.set_num_threads(before))
    torch.set_num_threads(threads)
    monkeypatch.setattr(numba, "set_num_threads", requested.append)
    MambaMixer(64)(torch.randn(4, 50, 64))
    pooled = min(threads, numba.config.NUMBA_NUM_THREADS) > 1
    assert requested[:1] == ([threads] if pooled else [])


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_it_runs_in_dataloader_workers_after_running_in_the_parent(start):
    mixer, inputs = MambaMixer(32).requires_grad_(False), list(torch.randn(2, 4, 60, 32))
    expected = [mixer(x) for x in inputs]
    loader = DataLoader(
        inputs, None, num_workers=1, collate_fn=mixer, multiprocessing_context=start, timeout=100
    )
    torch.testing.assert_close(list(loader), expected)
