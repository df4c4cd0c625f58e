"""The choice among the CUDA back ends, and the calls to the two libraries, on the CPU.

transformers' plain-PyTorch versions of their two functions stand in for them. This checks layouts
and fallbacks, and says nothing of the real libraries.
"""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from torch.utils.checkpoint import checkpoint
from transformers.models.mamba import modeling_mamba

import modeling_ecg_mamba.mixer
from modeling_ecg_mamba import MambaMixer, ops_cuda


@pytest.fixture
def libraries(monkeypatch):
    def scan(*operands, return_last_state, **options):
        return modeling_mamba.mamba_selective_scan(
            *operands, return_last_state=return_last_state, **options
        )

    both = SimpleNamespace(
        selective_scan_fn=Mock(side_effect=scan),
        causal_conv1d_fn=Mock(side_effect=modeling_mamba.causal_conv1d_fn),
    )
    for name in ("causal_conv1d", "mamba_ssm.ops.selective_scan_interface"):
        monkeypatch.setitem(sys.modules, name, both)
    monkeypatch.setattr(ops_cuda, "triton_scan", Mock(side_effect=ops_cuda.reference_scan))
    monkeypatch.setattr(ops_cuda, "_fastest", {})
    ops_cuda._works.cache_clear()
    yield both
    ops_cuda._works.cache_clear()


def use_adapters(monkeypatch):
    adapters = (ops_cuda.causal_conv, ops_cuda.selective_scan)
    monkeypatch.setattr(modeling_ecg_mamba.mixer, "back_end", lambda *_: adapters)
    monkeypatch.setattr(modeling_ecg_mamba.mixer, "can_fuse", lambda _: False)


def assert_adapters_match_cpu_kernels(monkeypatch):
    mixer, x, mask = MambaMixer(16), torch.randn(2, 30, 16), torch.rand(2, 30) > 0.3

    def run():
        first, state = mixer(x, mask, return_final_state=True)
        return first, state, mixer(x, initial_state=state)

    expected = run()
    use_adapters(monkeypatch)
    torch.testing.assert_close(run(), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library_wins", [False, True])
def test_working_libraries_are_used_where_they_can_be_and_are_faster(
    monkeypatch, libraries, library_wins
):
    monkeypatch.setattr(
        ops_cuda, "_seconds", lambda scan, _: (scan is ops_cuda.library_scan) != library_wins
    )
    assert_adapters_match_cpu_kernels(monkeypatch)
    assert libraries.causal_conv1d_fn.call_count == 3  # the trial, and both calls
    assert libraries.selective_scan_fn.call_count == 1 + library_wins  # never with an initial state


@pytest.mark.filterwarnings("error")
def test_without_the_libraries_triton_serves_in_silence(monkeypatch, libraries):
    def absent(name):
        raise ModuleNotFoundError(name=name.partition(".")[0])

    monkeypatch.setattr(ops_cuda, "import_module", absent)
    assert_adapters_match_cpu_kernels(monkeypatch)
    assert ops_cuda.triton_scan.call_count == 3


def test_a_triton_scan_with_a_wrong_gradient_is_never_used(monkeypatch, libraries):
    def wrong(*operands):
        return ops_cuda.reference_scan(*operands[:-1], 2 * operands[-1] - operands[-1].detach())

    ops_cuda.triton_scan.side_effect = wrong
    with pytest.warns(UserWarning, match="Triton does not work"):
        assert_adapters_match_cpu_kernels(monkeypatch)
    assert ops_cuda.triton_scan.call_count == 1


def test_the_first_use_may_be_in_a_checkpointed_layer(monkeypatch, libraries):
    use_adapters(monkeypatch)
    mixer, x = MambaMixer(4, 2), torch.randn(1, 9, 4, requires_grad=True)
    found = torch.autograd.grad(checkpoint(mixer, x, use_reentrant=False).sum(), x)
    torch.testing.assert_close(found, torch.autograd.grad(mixer(x).sum(), x))


@pytest.mark.parametrize(
    "fault", [RuntimeError("no kernel image"), lambda u, *_, **__: (2 * u, u[..., :4])]
)
def test_a_library_that_fails_or_is_wrong_is_left_out(monkeypatch, libraries, fault):
    libraries.selective_scan_fn.side_effect = fault
    with pytest.warns(UserWarning, match="mamba-ssm does not work"):
        assert_adapters_match_cpu_kernels(monkeypatch)
