import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoConfig, AutoModel

from ecg_mamba import DRNetConfig, DRNetModel, UNetConfig, UNetMambaConfig
from modeling_ecg_mamba.layers import Conv, Linear
from modeling_ecg_mamba.modeling_unet import Compression

CONFIGS = {"unet": UNetConfig, "unet-mamba": UNetMambaConfig, "dr-net-mamba": DRNetConfig}


@pytest.fixture(params=CONFIGS, scope="module")
def model(request):
    torch.manual_seed(0)
    model = AutoModel.from_config(CONFIGS[request.param]())
    # Real statistics and weights off their start: a fresh network barely depends on its input.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1.0
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        model(torch.randn(4, 400))
    return model.eval()


@pytest.mark.parametrize(
    ("name", "total", "trainable"),
    [
        ("unet", 226_737, 226_737),
        ("unet-mamba", 759_826, 759_826),
        ("dr-net-mamba", 988_438, 228_612),
    ],
)
def test_parameter_counts_are_the_papers(name, total, trainable):
    model = AutoModel.from_config(CONFIGS[name]())
    assert (model.num_parameters(), model.num_parameters(only_trainable=True)) == (total, trainable)


@pytest.mark.parametrize(
    ("name", "total"),
    [("imunet", 276_545), ("dae", 80_223), ("drnn", 25_537), ("mecg_e", 819_561)],
)
def test_the_baselines_parameter_counts_are_the_papers(name, total):
    assert AutoModel.from_config(AutoConfig.for_model(f"ecg_{name}")).num_parameters() == total


@pytest.mark.parametrize("pooling", ["max", "mean"])
@pytest.mark.parametrize("architecture", ["inception", "resnet-wang"])
def test_a_convnet_pads_a_short_record_and_pools_a_long_ones_windows(architecture, pooling):
    config = AutoConfig.for_model(
        "ecg_convnet", architecture=architecture, width=16, window_seconds=1, window_pooling=pooling
    )
    model, x = AutoModel.from_config(config).eval(), torch.randn(2, 12, 220)
    windows = torch.stack([model(x[..., i : i + 100]).logits for i in (0, 50, 100, 120)])
    expected = windows.amax(0) if pooling == "max" else windows.mean(0)
    torch.testing.assert_close(model(x).logits, expected)
    torch.testing.assert_close(model(x[..., :70]).logits, model(F.pad(x[..., :70], (0, 30))).logits)


@given(lengths=st.lists(st.integers(1, 300), min_size=1, max_size=3), left=st.booleans())
def test_a_record_of_any_length_in_a_padded_batch_gets_its_own_result(model, lengths, left):
    torch.manual_seed(0)
    mask = torch.arange(max(lengths) + 7) < torch.tensor(lengths)[:, None]
    mask = mask.flip(1) if left else mask
    x = torch.where(mask, torch.randn(mask.shape), 1e3)
    with torch.no_grad():
        out = model(x, mask.long()).signal
        assert not out[~mask].any()
        for row, real, found in zip(x, mask, out, strict=True):
            alone = model(row[real][None]).signal[0]
            torch.testing.assert_close(found[real], alone, rtol=1e-3, atol=1e-3)


def test_leads_are_denoised_each_on_its_own(model):
    x, mask = torch.randn(2, 3, 60), torch.arange(60) < torch.tensor([[60], [41]])
    found = model(x, mask).signal[1, 2, :41]
    torch.testing.assert_close(found, model(x[1:, 2, :41]).signal[0], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("objective", ["mse", "log_mse"])
def test_missing_samples_stay_missing_and_leave_the_loss_finite(model, monkeypatch, objective):
    monkeypatch.setattr(model.config, "objective", objective)
    x, labels = torch.randn(2, 3, 100)
    x[0, 10:20] = labels[1, 50:60] = labels[2] = torch.nan
    out = model(x, labels=labels)
    assert torch.equal(out.signal.isnan(), x.isnan())
    errors = (out.signal - labels).square()
    decibels = 10 * errors[:2].nanmean(1).log10().mean()
    expected = errors.nanmean() if objective == "mse" else decibels
    assert out.loss.item() == pytest.approx(expected.item(), abs=1e-2)
    trainable = [each for each in model.parameters() if each.requires_grad]
    assert all(each.isfinite().all() for each in torch.autograd.grad(out.loss, trainable))


def test_a_new_model_keeps_mambas_own_initialisation():
    mixer = AutoModel.from_config(UNetMambaConfig()).blocks[0].mixer
    steps = F.softplus(mixer.dt_proj.bias)
    assert steps.min() >= 0.999e-3 and steps.max() <= 0.1001
    torch.testing.assert_close(mixer.A_log[5].exp(), torch.arange(1.0, 257))


@pytest.mark.parametrize("first", ["unet", "unet-mamba"])
def test_dr_net_starts_from_its_first_stage_and_leaves_it_frozen(first):
    stage1, x = AutoModel.from_config(CONFIGS[first]()).eval(), torch.randn(2, 200)
    model = DRNetModel.from_first_stage(stage1).train()
    out = model(x, labels=x)
    torch.testing.assert_close(out.signal, stage1(x).signal)
    out.loss.backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    torch.testing.assert_close(model.stage1.state_dict(), stage1.state_dict(), rtol=0, atol=0)
    assert model(x, labels=x).loss != out.loss


def test_compression_inverts_has_a_gradient_at_zero_and_cannot_overflow():
    compression = AutoModel.from_config(UNetMambaConfig()).compression
    assert isinstance(compression, Compression)
    x = torch.tensor([-30.0, -1, 0, 1, 30], requires_grad=True)
    torch.testing.assert_close(compression(x), x.sign() * x.abs().log1p())
    restored = compression.inverse(compression(x))
    torch.testing.assert_close(restored, x)
    torch.testing.assert_close(torch.autograd.grad(restored.sum(), x)[0], torch.ones(5))
    assert compression.inverse(torch.tensor([1e6, -1e6])).square().isfinite().all()


@given(
    channels=st.sampled_from([(1, 16), (2, 32), (16, 1), (32, 1), (16, 16), (5, 3)]),
    kernel=st.sampled_from([1, 3, 13, 15, 25]),
    time=st.sampled_from([1, 7, 16, 30, 48, 80]),
)
def test_the_folded_convolution_equals_torchs(channels, kernel, time):
    torch.manual_seed(0)
    conv, x = Conv(*channels, kernel), torch.randn(2, time, channels[0], requires_grad=True)
    plain = F.conv1d(x.mT, conv.weight, conv.bias, padding="same").mT
    found, expected = (
        [out, *torch.autograd.grad(out.square().sum(), [x, *conv.parameters()])]
        for out in (conv(x.mT).mT, plain)
    )
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def test_the_large_linear_path_equals_torchs():
    linear, x = Linear(64, 128), torch.randn(3, 400, 64)
    torch.testing.assert_close(linear(x), F.linear(x, linear.weight, linear.bias))
