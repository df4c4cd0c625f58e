"""What every config has: its format version, and the way to its code."""

from typing import Any

from transformers import PreTrainedConfig
from transformers.pipelines import PIPELINE_REGISTRY

FORMAT_VERSION = 1


class _CustomPipelines(dict[str, Any]):
    """Names a checkpoint's task, but lets an installed pipeline serve it with no trust flag."""

    def __contains__(self, task: object) -> bool:
        return super().__contains__(task) and task not in PIPELINE_REGISTRY.supported_tasks


class ECGConfig(PreTrainedConfig):
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {self.format_version}, and this code reads "
                f"up to {FORMAT_VERSION}: upgrade ecg-mamba."
            )
        if "custom_pipelines" in kwargs:
            kwargs["custom_pipelines"] = _CustomPipelines(kwargs["custom_pipelines"])
        super().__post_init__(**kwargs)
