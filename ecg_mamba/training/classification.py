"""The two tasks that learn from labels: fine-tuning, and the linear probe."""

import copy
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from transformers import EvalPrediction

from modeling_ecg_mamba import EncoderForSequenceClassification
from modeling_ecg_mamba.losses import MULTI_LABEL

from ..labels import label_matrix, list_classes
from ..metrics import auroc
from ..registry import pipeline
from .encoder_task import EncoderTask
from .recipe import Stage

PROBE_PENALTIES = (0.001, 0.003, 0.01, 0.03)  # scikit-learn's C, on standardised embeddings


def _fit(regression: Any, features: np.ndarray, truth: np.ndarray) -> Any:
    known = ~np.isnan(truth)
    return regression.fit(features[known], truth[known])


class EncoderWithAuxiliaryLabels(EncoderForSequenceClassification):
    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # Summed over labels, so that each auxiliary one adds to the task and dilutes none.
        return super().loss(logits, labels) * labels.shape[1]


class MultiLabelTask(EncoderTask):
    arguments = EncoderTask.arguments | {"metric_for_best_model": "auroc"}

    def make_targets(self) -> dict[str, Any]:
        data = self.recipe.data
        if not data.labels:
            raise ValueError(f"The task {self.recipe.task} needs data.labels.")
        groups, self.label_names = list(data.labels.values()), list(data.labels)
        for column in data.auxiliary_labels:
            names = list_classes(self.splits["train"], column)
            groups += [[name] for name in names]
            self.label_names += names
        self.config.num_labels, self.config.problem_type = len(groups), MULTI_LABEL
        return {name: label_matrix(split, groups) for name, split in self.splits.items()}

    def metrics(self, model: Any) -> Any:
        return self._auroc

    def _auroc(self, prediction: EvalPrediction) -> dict[str, float]:
        count = len(self.recipe.data.labels)
        labels, logits = np.asarray(prediction.label_ids), np.asarray(prediction.predictions)
        each = auroc(labels[:, :count], logits[:, :count])
        named = zip(self.recipe.data.labels, each, strict=True)
        by_name = {f"auroc_{name}": float(value) for name, value in named}
        return {"auroc": float(np.nanmean(each))} | by_name


class Classification(MultiLabelTask):
    """Multi-label fine-tuning. Each label is then calibrated on the validation records."""

    model_class = EncoderWithAuxiliaryLabels

    @torch.no_grad()
    def model(self, stage: Stage | None, previous: Any) -> Any:
        model = super().model(stage, previous)
        if previous is None:
            shares = np.nan_to_num(np.nanmean(self.targets["train"], 0)).clip(1e-4, 1 - 1e-4)
            model.classifier.bias.copy_(torch.from_numpy(logit(shares)))
        else:
            self.targets = self.make_targets()  # without what an earlier stage was taught
            if stage and stage.distillation:  # from whole records, for crops of a few leads
                labels, taught = self.targets["train"], expit(self._logits(model, "train"))
                self.targets["train"] = labels + stage.distillation * (taught - labels)
        return model

    def _embed(self, model: Any, split: str) -> np.ndarray:
        inputs = self.inputs[split]
        embedder = pipeline("ecg-feature-extraction", model, feature_extractor=self.extractor)
        return np.stack(list(embedder(inputs.record(i, [i]) for i in range(len(inputs)))))

    def _logits(self, model: Any, split: str) -> np.ndarray:
        weight, bias = (each.detach().cpu().numpy() for each in model.classifier.parameters())
        return self._embed(model, split) @ weight.T + bias

    def _with_head(self, model: Any, weight: np.ndarray, bias: np.ndarray) -> Any:
        config, names = copy.deepcopy(model.config), list(self.recipe.data.labels)
        config.id2label = dict(enumerate(names))
        config.label2id = {name: i for i, name in enumerate(names)}
        final = EncoderForSequenceClassification(config)
        final.encoder.load_state_dict(model.encoder.state_dict())
        final.classifier.load_state_dict(
            {"weight": torch.tensor(weight), "bias": torch.tensor(bias)}
        )
        return final

    def finish(self, model: Any) -> Any:
        count, head = len(self.recipe.data.labels), model.classifier
        weight, bias = (each[:count].detach().cpu().numpy() for each in (head.weight, head.bias))
        logits = self._logits(model, "validation")[:, :count]
        slopes, shifts = np.ones(count), np.zeros(count)
        for i, truth in enumerate(self.targets["validation"].T[:count]):
            if (truth == 0).any() and (truth == 1).any():  # Platt scaling
                fit = _fit(LogisticRegression(C=100), logits[:, [i]], truth)
                slopes[i], shifts[i] = fit.coef_[0, 0], fit.intercept_[0]
        self.figures = self._auroc(EvalPrediction(logits * slopes, self.targets["validation"]))
        return self._with_head(model, slopes[:, None] * weight, slopes * bias + shifts)


class Probe(Classification):
    """Logistic regression on a frozen encoder's embeddings, with a penalty chosen on validation."""

    def finish(self, model: Any) -> Any:
        model, count = self.model(None, None), len(self.recipe.data.labels)
        train, validation = (self._embed(model, split) for split in self.splits)
        mean, spread = train.mean(0), train.std(0) + 1e-3 * train.std()
        standard, heads = (train - mean) / spread, []
        fits = [LogisticRegression(max_iter=300, warm_start=True) for _ in range(count)]
        for penalty in PROBE_PENALTIES:
            for fit, truth in zip(fits, self.targets["train"].T, strict=False):
                _fit(fit.set_params(C=penalty), standard, truth)
            weight = np.concatenate([fit.coef_ for fit in fits]) / spread
            bias = np.concatenate([fit.intercept_ for fit in fits]) - weight @ mean
            figures = self._auroc(EvalPrediction(validation @ weight.T, self.targets["validation"]))
            heads.append((figures, weight, bias))
        self.figures, weight, bias = max(heads, key=lambda head: head[0]["auroc"])
        return self._with_head(model, weight, bias)
