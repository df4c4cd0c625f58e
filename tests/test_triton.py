"""The Triton scan against the reference: on a GPU if there is one, and else in its interpreter."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from modeling_ecg_mamba import ops_cuda, ops_reference

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton is built for Linux")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def results(scan, operands, **to):
    operands = [each.to(**to).requires_grad_() for each in operands]
    outputs = scan(*operands, *[None] * (8 - len(operands)))
    loss = sum(
        each.flatten().float() @ torch.arange(each.numel()).cos().to(each.device)
        for each in outputs
    )
    return [each.cpu().double() for each in (*outputs, *torch.autograd.grad(loss, operands))]


@settings(max_examples=8)
@given(
    shape=st.tuples(st.integers(1, 2), st.sampled_from([1, 16, 17, 40]), st.integers(1, 3)),
    states=st.integers(1, 3),
    continued=st.booleans(),
    size=st.sampled_from([1, 30]),
    segment_tiles=st.sampled_from([1, 4]),
)
@example(shape=(2, 70, 3), states=3, continued=True, size=1, segment_tiles=2)
def test_output_state_and_every_gradient_match_the_reference(
    shape, states, continued, size, segment_tiles
):
    from modeling_ecg_mamba import ops_triton

    torch.manual_seed(sum(shape))
    batch, time, channels = shape
    u, delta, z = size * torch.randn(3, *shape)
    delta = torch.where(torch.rand(batch, time, 1) < 0.2, -1e4, delta - 3)  # the mixer's padding
    B, C = torch.randn(2, batch, time, states)
    operands = [u, delta, -torch.randn(channels, states).exp(), B, C, torch.randn(channels), z]
    operands += [torch.randn(batch, channels, states)] * continued
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ops_triton, "MIN_SEGMENT_TILES", segment_tiles)
        patch.setattr(ops_triton, "TILE_SIZE", 128)  # several blocks of channels
        found = results(ops_triton.selective_scan, operands, device=DEVICE, copy=True)
    expected = results(ops_reference.selective_scan, operands, dtype=torch.float64)
    for a, b in zip(found, expected, strict=True):
        torch.testing.assert_close(a, b, rtol=0, atol=2e-4 * b.abs().max().item() + 1e-4 * size)


@pytest.mark.filterwarnings("error::UserWarning")
def test_it_passes_its_own_trial():
    assert ops_cuda._works.__wrapped__("Triton", DEVICE, (2, 2))


def test_the_kernels_compile_for_a_gpu(repository, tmp_path):
    # The interpreter takes Python that the compiler refuses.
    environment = {name: each for name, each in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, repository / "tests/compile_triton.py", "80", "bfloat16", "128", "8"]
    run = subprocess.run(
        command,
        env=environment | {"TRITON_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and run.stdout.count("registers") == 6, run.stderr[-3000:]
