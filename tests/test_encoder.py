import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoModelForPreTraining, AutoModelForSequenceClassification

from ecg_mamba import EncoderConfig
from modeling_ecg_mamba import modeling_encoder

SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "d_state": 4, "sampling_rate": 100}
OURS = {"residual": True, "mark_missing": True, "compression": True, "output_size": 24}
VARIANTS = {"paper": {}, "forward": OURS, "both ways": OURS | {"bidirectional": True}}


def build(auto_class, variant="both ways", **fields):
    torch.manual_seed(0)
    return auto_class.from_config(EncoderConfig(**SMALL, **VARIANTS[variant], **fields)).eval()


def close(found, expected):
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(params=VARIANTS, scope="module")
def encoder(request):
    return build(AutoModel, request.param)


def test_the_papers_preset_has_its_size_and_learns_from_a_step():
    model = AutoModelForPreTraining.from_config(EncoderConfig())
    assert model.encoder.num_parameters() == 6_789_632
    x = torch.sin(torch.arange(250) / 9 + torch.randn(1, 12, 1))
    masked = (torch.arange(250) // 25 % 2 == 1)[None]
    before = model(x, bool_masked_pos=masked).loss
    before.backward()
    assert all(each.grad.any() and each.grad.isfinite().all() for each in model.parameters())
    torch.optim.SGD(model.parameters(), 1e-4).step()
    assert model(x, bool_masked_pos=masked).loss < before


def test_each_sample_gets_a_hidden_state_and_the_embedding_is_their_mean(encoder):
    x = torch.randn(2, 12, 90)
    x[0, :, 10:30] = x[1, 3:] = torch.nan
    out = encoder(x)
    assert out.last_hidden_state.shape == (2, 90, encoder.config.embedding_size)
    close(out.pooler_output[0], out.last_hidden_state[0, ~x[0, 0].isnan()].mean(0))
    close(out.pooler_output[1], out.last_hidden_state[1].mean(0))
    close(encoder.sums(x, edges=[0, 7, 50, 90]).mean(), out.pooler_output)


@given(lengths=st.lists(st.integers(1, 300), min_size=1, max_size=3), left=st.booleans())
def test_a_record_in_a_padded_batch_gets_its_own_result(encoder, lengths, left):
    mask = torch.arange(max(lengths) + 7) < torch.tensor(lengths)[:, None]
    mask = mask.flip(1) if left else mask
    x = torch.where(mask[:, None], torch.randn(len(mask), 12, mask.shape[1]), 1e3)
    with torch.no_grad():
        out = encoder(x, mask.long())
        assert not out.last_hidden_state[~mask].any()
        for i, real in enumerate(mask):
            alone = encoder(x[i, :, real][None])
            close(out.last_hidden_state[i, real], alone.last_hidden_state[0])
            close(out.pooler_output[i], alone.pooler_output[0])


def test_pieces_that_save_memory_give_the_one_pass_result(encoder, monkeypatch):
    x, mask = torch.randn(2, 12, 900), torch.arange(900) < torch.tensor([[900], [300]])
    expected = encoder(x, mask)
    monkeypatch.setattr(modeling_encoder, "CPU_PIECE_SIZE", 1)
    with torch.no_grad():
        close(encoder(x, mask).last_hidden_state, expected.last_hidden_state)
        close(encoder.sums(x, mask).mean(), expected.pooler_output)


@pytest.mark.parametrize("variant", ["paper", "forward"])
@given(sizes=st.lists(st.integers(1, 150), min_size=2, max_size=5))
def test_a_forward_only_encoder_carries_its_state(variant, sizes):
    encoder, x = build(AutoModel, variant), torch.randn(2, 12, sum(sizes)) + 5
    x[0, 2, ::3] = torch.nan
    state, pieces = None, []
    for piece in x.split(sizes, dim=2):
        out = encoder(piece, state=state, return_state=True)
        state = out.state
        pieces.append(out.last_hidden_state)
    close(torch.cat(pieces, dim=1), encoder(x).last_hidden_state)


def test_an_encoder_that_looks_both_ways_has_no_state():
    with pytest.raises(ValueError, match="both ways"):
        build(AutoModel)(torch.randn(1, 12, 9), return_state=True)


def test_an_offset_changes_nothing_and_the_voltage_does(encoder):
    x = torch.randn(1, 12, 300)
    expected = encoder(x).pooler_output
    close(encoder(x + 100 * torch.randn(1, 12, 1)).pooler_output, expected)
    assert not torch.allclose(encoder(2 * x).pooler_output, expected, atol=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("training", [False, True])
def test_masked_samples_reach_neither_the_encoder_nor_the_estimate(variant, training):
    model = build(AutoModelForPreTraining, variant).train(training)
    x = torch.randn(3, 12, 240, requires_grad=True)
    out = model(x)
    hidden = out.masked[:, None].expand_as(x)
    (gradient,) = torch.autograd.grad(out.signal.square().sum(), x)
    assert not gradient[hidden].any() and gradient[~hidden].all()
    for replacement in (1e4 * torch.randn_like(x), torch.nan):
        changed = model(torch.where(hidden, replacement, x), bool_masked_pos=out.masked)
        assert torch.equal(changed.signal, out.signal)


def test_half_of_the_blocks_are_masked_and_only_they_are_scored():
    model = build(AutoModelForPreTraining, baseline_seconds=0)
    x, mask = torch.randn(2, 12, 200), torch.arange(200) < torch.tensor([[200], [120]])
    x[0, 4] = torch.nan
    out = model(x, mask)
    blocks = out.masked.view(2, 20, 10).float().mean(2)
    assert set(blocks.flatten().tolist()) == {0, 1} and blocks.sum(1).tolist() == [10, 6]
    errors = ((out.signal - x) / model.config.scale).square().where(out.masked[:, None], torch.nan)
    close(out.loss, errors.nanmean((1, 2)).mean())


@pytest.mark.parametrize(
    ("fields", "labels", "reference", "problem"),
    [
        ({"num_labels": 3}, [2, 0], F.cross_entropy, "single_label_classification"),
        (
            {"num_labels": 3, "problem_type": "multi_label_classification"},
            [2, -100],
            lambda logits, labels: F.cross_entropy(logits, labels) / 2,
            "single_label_classification",
        ),
        (
            {"num_labels": 2},
            [[1, 1], [0, 1]],
            lambda logits, labels: F.binary_cross_entropy_with_logits(logits, labels.float()),
            "multi_label_classification",
        ),
        ({"num_labels": 1}, [63.0, 41.0], lambda x, y: F.mse_loss(x[:, 0], y), "regression"),
        (
            {"num_labels": 2, "problem_type": "regression"},
            [[3.0, torch.nan], [1.0, 2.0]],
            lambda logits, labels: (logits - labels).square().nansum() / 4,
            "regression",
        ),
    ],
)
def test_the_loss_suits_the_labels(fields, labels, reference, problem):
    model, labels = build(AutoModelForSequenceClassification, **fields), torch.tensor(labels)
    out = model(torch.randn(2, 12, 50), labels=labels)
    close(out.loss, reference(out.logits, labels))
    assert model.config.problem_type == problem and list(out) == ["loss", "logits"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([5], "0 to 2"), ([[1.0, 0.0]], "num_labels"), ([[7.0] * 3], "regression")],
)
def test_labels_that_do_not_fit_are_refused(labels, cause):
    model = build(AutoModelForSequenceClassification, num_labels=3)
    with pytest.raises(ValueError, match=cause):
        model(torch.randn(1, 12, 50), labels=torch.tensor(labels))


@pytest.mark.parametrize("frozen", [False, True])
def test_a_head_goes_on_a_saved_encoder_which_may_be_frozen(encoder, frozen, tmp_path):
    encoder.save_pretrained(tmp_path)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path, freeze_encoder=frozen)
    torch.testing.assert_close(model.encoder.state_dict(), encoder.state_dict())
    model(torch.randn(2, 12, 50), labels=torch.tensor([0, 1])).loss.backward()
    assert model.classifier.weight.grad.any()
    assert all((each.grad is None) == frozen for each in model.encoder.parameters())
    model.save_pretrained(tmp_path / "whole")
    again = AutoModel.from_pretrained(tmp_path / "whole")
    torch.testing.assert_close(again.state_dict(), encoder.state_dict())
