"""The calls to mamba-ssm and causal-conv1d, on the CPU.

transformers' plain-PyTorch versions of their two functions stand in for them. This checks layouts
and fallbacks, and says nothing of the real libraries.
"""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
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
    ops_cuda._works.cache_clear()
    return both


def assert_adapters_match_cpu_kernels(monkeypatch):
    mixer, x, mask = MambaMixer(16), torch.randn(2, 30, 16), torch.rand(2, 30) > 0.3

    def run():
        first, state = mixer(x, mask, return_final_state=True)
        return first, state, mixer(x, initial_state=state)

    expected = run()
    adapters = (ops_cuda.causal_conv, ops_cuda.selective_scan)
    monkeypatch.setattr(modeling_ecg_mamba.mixer, "back_end", lambda *_: adapters)
    torch.testing.assert_close(run(), expected)


@pytest.mark.filterwarnings("error")
def test_working_libraries_are_used_where_they_can_be(monkeypatch, libraries):
    assert_adapters_match_cpu_kernels(monkeypatch)
    assert libraries.causal_conv1d_fn.call_count == 3  # the trial, and both calls
    assert libraries.selective_scan_fn.call_count == 2  # not the call with an initial state


@pytest.mark.parametrize(
    "fault", [RuntimeError("no kernel image"), lambda u, *_, **__: (2 * u, u[..., :4])]
)
def test_a_library_that_fails_or_is_wrong_gives_way_to_the_reference(monkeypatch, libraries, fault):
    libraries.selective_scan_fn.side_effect = fault
    with pytest.warns(UserWarning, match="mamba-ssm does not work"):
        assert_adapters_match_cpu_kernels(monkeypatch)
