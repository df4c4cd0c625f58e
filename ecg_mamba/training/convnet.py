"""The task of the baseline classifiers."""

from typing import Any

from modeling_ecg_mamba import ConvNetConfig, ConvNetForSequenceClassification

from ..registry import locate
from .classification import MultiLabelTask
from .recipe import Stage


class ConvNet(MultiLabelTask):
    config_class = ConvNetConfig
    model_class = ConvNetForSequenceClassification

    def model(self, stage: Stage | None, previous: Any) -> Any:
        if previous is not None:
            return previous
        self.config.id2label = dict(enumerate(self.label_names))
        self.config.label2id = {name: i for i, name in enumerate(self.label_names)}
        if self.recipe.start_from:
            location = locate(self.recipe.start_from)
            return self.model_class.from_pretrained(location, config=self.config)
        return self.model_class(self.config)
