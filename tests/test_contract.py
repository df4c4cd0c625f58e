"""What every model class must do. Loading from the Hub is in test_hub.py, over the same models."""

import copy
import json

import numpy as np
import peft
import pytest
import torch
from datasets import Dataset
from every_model import CONFIGS, build, rows
from transformers import PreTrainedModel, Trainer, TrainingArguments

import ecg_mamba
import modeling_ecg_mamba
from ecg_mamba.publishing import load_model


@pytest.fixture(params=CONFIGS, ids=lambda each: each.__name__)
def model(request):
    return build(request.param)


@pytest.fixture(params=[each for each in CONFIGS if each is not ecg_mamba.EncoderModel])
def learner(request):
    """A model that has a loss."""
    return build(request.param)


def collator(model):
    return ecg_mamba.ECGCollator(model.get_feature_extractor())


def output(model, records):
    """The main output, with any masking fixed."""
    batch = collator(model)(records)
    if isinstance(model, ecg_mamba.EncoderForMaskedSignalModeling):
        batch["bool_masked_pos"] = batch["attention_mask"].cumsum(1) // 10 % 2
    with torch.no_grad():
        out = model(**batch)
    return next(out[name] for name in ("signal", "logits", "pooler_output") if name in out)


def trainer(model, folder, records=None, **fields):
    defaults = {"max_steps": 2, "per_device_train_batch_size": 4, "save_strategy": "no"}
    arguments = TrainingArguments(
        folder, remove_unused_columns=False, use_cpu=True, report_to="none", **defaults | fields
    )
    dataset = Dataset.from_list(records or rows(model))
    return Trainer(model, arguments, collator(model), dataset, dataset)


def test_every_model_class_is_under_contract():
    public = [getattr(modeling_ecg_mamba, name) for name in modeling_ecg_mamba.__all__]
    models = {
        each for each in public if isinstance(each, type) and issubclass(each, PreTrainedModel)
    }
    assert models == set(CONFIGS)


def test_saving_and_loading_keep_every_weight(model, tmp_path):
    model.save_pretrained(tmp_path)
    loaded = load_model(tmp_path)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(output(loaded, rows(model)), output(model, rows(model)))
    trainable = [[each.requires_grad for each in m.parameters()] for m in (loaded, model)]
    assert trainable[0] == trainable[1]
    assert json.loads((tmp_path / "config.json").read_text())["format_version"] == 1


def test_padding_changes_nothing(model):
    alone, padded = output(model, rows(model)[:1]), output(model, rows(model))
    region = tuple(slice(size) for size in alone.shape)
    torch.testing.assert_close(padded[region], alone, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.1), (torch.float64, 1e-4)])
def test_other_dtypes_agree(model, dtype, tolerance, tmp_path):
    model.save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path, dtype=dtype)
    rates = [each for name, each in loaded.named_parameters() if name.endswith("A_log")]
    assert all(each.element_size() >= 4 for each in rates)
    found, expected = output(loaded, rows(model)[:2]).float(), output(model, rows(model)[:2])
    assert (found - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("bf16", [False, True])
def test_a_stock_trainer_lowers_the_loss_on_mixed_rows(learner, bf16, tmp_path):
    fit = trainer(fixed(learner), tmp_path, max_steps=3, learning_rate=1e-3, bf16=bf16)
    before = fit.evaluate()["eval_loss"]
    fit.train()
    assert fit.evaluate()["eval_loss"] < before


def fixed(model):
    """The model with BatchNorm and dropout in eval mode and the same masks at any batch size."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d | torch.nn.Dropout):
            module.train = lambda mode, module=module: module
    if isinstance(model, ecg_mamba.EncoderForMaskedSignalModeling):
        model.register_forward_pre_hook(
            lambda _, args, kwargs: (
                args,
                kwargs | {"bool_masked_pos": kwargs["attention_mask"].cumsum(1) // 10 % 2},
            ),
            with_kwargs=True,
        )
    return model


@pytest.mark.parametrize(
    "change",
    [
        {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 4},
        {"gradient_checkpointing": True},
    ],
    ids=["accumulation", "checkpointing"],
)
def test_saving_memory_gives_the_same_step(learner, change, tmp_path):
    if "gradient_checkpointing" in change and not learner.supports_gradient_checkpointing:
        with pytest.raises(ValueError, match="does not support"):
            learner.gradient_checkpointing_enable()
        return
    steps, start = [], torch.nn.utils.parameters_to_vector(learner.parameters()).detach()
    for fields in ({}, change):
        model = fixed(copy.deepcopy(learner))
        plain = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0}
        trainer(model, tmp_path, **plain, **fields).train()
        steps.append(torch.nn.utils.parameters_to_vector(model.parameters()).detach() - start)
    assert (steps[0] - steps[1]).norm() < 2e-3 * steps[0].norm()


def test_lora_gets_a_gradient_in_every_adapter_and_merges(learner, tmp_path):
    layers = [
        name
        for name, each in learner.named_modules()
        if isinstance(each, torch.nn.Linear | torch.nn.Conv1d | torch.nn.Conv2d)
        and not name.endswith("conv1d")
    ]
    config = peft.LoraConfig(r=2, target_modules=layers, init_lora_weights=False)
    adapted = peft.get_peft_model(learner, config)
    adapted(**collator(learner)(rows(learner))).loss.backward()
    adapters = [each for each in adapted.parameters() if each.requires_grad]
    assert len(adapters) == 2 * len(layers) and all(each.grad.any() for each in adapters)
    trainer(
        adapted, tmp_path, gradient_checkpointing=learner.supports_gradient_checkpointing
    ).train()
    expected = output(learner.eval(), rows(learner))
    merged = output(adapted.merge_and_unload(), rows(learner))
    assert (merged - expected).norm() < 1e-3 * expected.norm()


def test_a_stock_trainer_resumes_to_the_same_weights(learner, tmp_path):
    fields = {"max_steps": 4, "save_strategy": "steps", "save_steps": 2}
    trainer(learner, tmp_path, per_device_train_batch_size=1, **fields).train()
    resumed = build(type(learner))
    again = trainer(resumed, tmp_path / "again", per_device_train_batch_size=1, **fields)
    again.train(str(tmp_path / "checkpoint-2"))
    torch.testing.assert_close(resumed.state_dict(), learner.state_dict())


@pytest.mark.parametrize(
    ("labels", "fields", "metric"),
    [
        ([0, 1, 2, 1], {"num_labels": 3}, "accuracy"),
        ([[1, 0], [0, 1], [1, 1], [0, 0]], {"num_labels": 2}, "auroc"),
        ([61.0, 45.0, 70.0, 33.0], {"num_labels": 1}, "mae"),
    ],
)
def test_a_classifier_predicts_logits_and_has_metrics(labels, fields, metric, tmp_path):
    model = build(ecg_mamba.EncoderForSequenceClassification, **fields)
    records = [row | {"labels": each} for row, each in zip(rows(model), labels, strict=True)]
    fit = trainer(model, tmp_path, records)
    fit.compute_metrics = ecg_mamba.trainer_metrics(model)
    found = fit.predict(fit.eval_dataset)
    np.testing.assert_allclose(found.predictions, output(model, records), atol=1e-5)
    assert np.isfinite(found.metrics[f"test_{metric}"])


def test_a_checkpoint_from_a_later_format_is_refused_and_one_without_a_version_loads(tmp_path):
    build(ecg_mamba.UNetModel).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(ValueError, match="upgrade ecg-mamba"):
        load_model(tmp_path)
    added = ("format_version", "auto_map", "custom_pipelines")
    (tmp_path / "config.json").write_text(json.dumps({k: config[k] for k in config.keys() - added}))
    assert load_model(tmp_path).config.format_version == 1


def test_saving_never_overwrites_the_users_own_files(tmp_path):
    model = build(ecg_mamba.UNetModel)
    (tmp_path / "README.md").write_text("mine")
    (tmp_path / "records.py").write_text("mine")
    with pytest.raises(FileExistsError, match="records.py"):
        model.save_pretrained(tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
    (tmp_path / "records.py").unlink()
    ecg_mamba.DenoisingFeatureExtractor(window_seconds=5).save_pretrained(tmp_path)
    for _ in range(2):
        model.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
    assert load_model(tmp_path).feature_extractor.window_seconds == 5


def test_each_lead_goes_to_its_own_network():
    model = build(ecg_mamba.LeadSpecificModel)
    model.feature_extractor = ecg_mamba.DenoisingFeatureExtractor(scale=[0.1, 0.4])
    record = rows(model)[1] | {"leads": ["mcl1", "MLII"]}
    denoiser = ecg_mamba.pipeline("ecg-denoising", model)
    for row, found in enumerate(denoiser(record)["signal"]):
        extractor = ecg_mamba.DenoisingFeatureExtractor(scale=[0.4, 0.1][row])
        own = ecg_mamba.pipeline(
            "ecg-denoising", model.members[1 - row], feature_extractor=extractor
        )
        np.testing.assert_allclose(found, own(record)["signal"][row], atol=1e-5)
    for leads, cause in ((["II", "V5"], "no network for"), (None, "pass leads=")):
        with pytest.raises(ValueError, match=cause):
            denoiser(record | {"leads": leads})
