"""The mixer in float32 runs the fast kernels. In float64 it runs the plain reference."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import MambaConfig
from transformers.models.mamba.modeling_mamba import MambaMixer as TransformersMixer

import modeling_ecg_mamba.mixer
from modeling_ecg_mamba import MambaMixer, MambaState

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def perturbed(*arguments):
    mixer = MambaMixer(*arguments)
    with torch.no_grad():
        for parameter in mixer.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    return mixer


def random_state(mixer, batch):
    conv = torch.randn(batch, mixer.d_conv - 1, mixer.d_inner)
    return MambaState(conv, torch.randn(batch, mixer.d_inner, mixer.d_state))


def results_and_gradients(mixer, x, mask, state, reverse, **to):
    mixer = copy.deepcopy(mixer).to(**to)
    x, *state = (each.detach().to(**to).requires_grad_() for each in (x, *(state or ())))
    out, final = mixer(
        x,
        None if mask is None else mask.to(x.device),
        reverse=reverse,
        initial_state=MambaState(*state) if state else None,
        return_final_state=True,
    )
    values = torch.cat([each.flatten() for each in (out, *final)])
    loss = values @ torch.arange(len(values)).cos().to(values)
    return [out, *final, *torch.autograd.grad(loss, [x, *state, *mixer.parameters()])]


def assert_close(found, expected, tolerance=1e-4):
    for a, b in zip(found, expected, strict=True):
        scale = b.abs().max().item() if b.numel() else 0
        torch.testing.assert_close(
            a.cpu().double(), b.double(), rtol=0, atol=tolerance * scale + 1e-9
        )


@pytest.mark.parametrize("device", DEVICES)
@given(
    batch=st.integers(1, 3),
    time=st.sampled_from([1, 2, 31, 32, 33, 70]),
    d_model=st.sampled_from([3, 16, 40]),
    d_state=st.sampled_from([1, 5, 16]),
    d_conv=st.integers(1, 5),
    masked=st.booleans(),
    continued=st.booleans(),
    reverse=st.booleans(),
)
def test_output_state_and_every_gradient_match_the_reference(
    device, batch, time, d_model, d_state, d_conv, masked, continued, reverse
):
    torch.manual_seed(time)
    mixer = perturbed(d_model, d_state, d_conv)
    mask = torch.rand(batch, time) > 0.3 if masked else None
    state = random_state(mixer, batch) if continued else None
    call = (mixer, torch.randn(batch, time, d_model), mask, state, reverse)
    expected = results_and_gradients(*call, dtype=torch.float64)
    assert_close(results_and_gradients(*call, device=device), expected)


@pytest.mark.parametrize("size", [1e-3, 1, 30])
def test_the_papers_size_matches_the_reference_on_small_and_large_input(size):
    call = (MambaMixer(48, 256, 4, 4), size * torch.randn(2, 90, 48), None, None, False)
    expected = results_and_gradients(*call, dtype=torch.float64)
    assert_close(results_and_gradients(*call, device="cpu"), expected, 1e-3)


@pytest.mark.parametrize("piece", [32 * 7, 32 * 120])
def test_working_in_cache_sized_pieces_changes_nothing(monkeypatch, piece):
    mixer = perturbed(16)
    call = (mixer, torch.randn(5, 50, 16), torch.rand(5, 50) > 0.3, random_state(mixer, 5), True)
    expected = results_and_gradients(*call, device="cpu")
    monkeypatch.setattr(modeling_ecg_mamba.mixer, "PIECE_SIZE", piece)
    assert_close(results_and_gradients(*call, device="cpu"), expected)


def test_it_loads_and_matches_transformers_mixer():
    theirs, ours = TransformersMixer(MambaConfig(hidden_size=40), 0), MambaMixer(40)
    ours.load_state_dict(theirs.state_dict())
    x, results = torch.randn(2, 45, 40, requires_grad=True), []
    for mixer in (ours, theirs):
        out, weights = mixer(x), [weight for _, weight in sorted(mixer.named_parameters())]
        results.append([out, *torch.autograd.grad(out.square().sum(), [x, *weights])])
    assert_close(*results)


@pytest.mark.parametrize("reverse", [False, True])
def test_padding_anywhere_is_skipped_as_if_absent(reverse):
    mixer, x, mask = perturbed(16), torch.randn(4, 40, 16), torch.ones(4, 40, dtype=torch.long)
    mask[0, 25:] = mask[1, :10] = mask[2, 5:20] = mask[3, 1:] = 0
    x[mask == 0] = torch.nan
    state, options = random_state(mixer, 4), {"reverse": reverse, "return_final_state": True}
    out, final = mixer(x, mask, initial_state=state, **options)
    assert not out[mask == 0].any()
    for i, real in enumerate(mask.bool()):
        own = MambaState(*(part[i : i + 1] for part in state))
        alone, alone_final = mixer(x[i, real][None], initial_state=own, **options)
        found = [out[i, real], *(part[i] for part in final)]
        assert_close(found, [each[0] for each in (alone, *alone_final)])


def test_reverse_is_the_forward_direction_on_flipped_time():
    mixer, x = perturbed(8), torch.randn(2, 20, 8)
    assert_close([mixer(x, reverse=True)], [mixer(x.flip(1)).flip(1)])


@given(sizes=st.lists(st.integers(1, 40), min_size=2, max_size=5))
def test_carrying_the_state_gives_the_one_pass_result(sizes):
    torch.manual_seed(0)
    mixer, x = perturbed(16), torch.randn(2, sum(sizes), 16)
    state, outputs = None, []
    for piece in x.split(sizes, dim=1):
        out, state = mixer(piece, initial_state=state, return_final_state=True)
        outputs.append(out)
    whole, whole_state = mixer(x, return_final_state=True)
    assert_close([torch.cat(outputs, 1), *state], [whole, *whole_state])


def test_the_initial_state_is_left_unchanged():
    mixer = MambaMixer(16, d_state=1)
    state = random_state(mixer, 1)
    before = copy.deepcopy(state)
    mixer(torch.randn(1, 9, 16), initial_state=state)
    assert_close(state, before, 0)


def test_bfloat16_stays_close_and_trains_every_parameter():
    mixer, x = MambaMixer(32), torch.randn(2, 64, 32)
    with torch.autocast("cpu", torch.bfloat16):
        out = mixer(x)
    out.square().sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in mixer.parameters())
    expected = mixer(x)
    assert_close([out, mixer.bfloat16()(x.bfloat16())], [expected] * 2, 0.03)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("width", [8, 16])  # on a CPU, the second is fused
def test_torch_compile_traces_the_mixer_whole(device, width):
    torch.compiler.reset()
    mixer = perturbed(width).to(device)
    compiled = torch.compile(mixer, fullgraph=True, backend="aot_eager")
    for shape in ((2, 40, width), (3, 33, width)):  # the second makes the sizes symbolic
        x = torch.randn(shape, device=device, requires_grad=True)
        found, expected = (
            [out := each(x), *torch.autograd.grad(out.square().sum(), [x, *mixer.parameters()])]
            for each in (compiled, mixer)
        )
        assert_close(found, [each.cpu() for each in expected])


@pytest.mark.parametrize("name", ["x_proj", "dt_proj"])
def test_a_hook_on_an_inner_projection_takes_effect(name):
    hooked, x = perturbed(16), torch.randn(2, 40, 16)
    doubled = copy.deepcopy(hooked)
    getattr(hooked, name).register_forward_hook(lambda _, __, out: 2 * out)
    for weight in getattr(doubled, name).parameters():
        weight.data *= 2
    assert_close([hooked(x)], [doubled(x)])


def test_nan_input_is_not_hidden():
    x = torch.randn(1, 10, 16)
    x[0, 4] = torch.nan
    assert MambaMixer(16)(x).isnan().all(2)[0].tolist() == [False] * 4 + [True] * 6


def test_wrong_shapes_are_refused():
    mixer, x = MambaMixer(8), torch.randn(2, 5, 8)
    for bad in (x.mT, x[0], x[:, :0]):
        with pytest.raises(ValueError, match="batch, time, 8"):
            mixer(bad)
    with pytest.raises(ValueError, match="mask"):
        mixer(x, torch.ones(2, 4))
    with pytest.raises(ValueError, match="state"):
        mixer(x, initial_state=random_state(mixer, 1))
