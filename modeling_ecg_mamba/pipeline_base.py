"""What the pipelines share: the inputs that they take, and batching across records."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from transformers import Pipeline

from .records import is_batch

READING_OPTIONS = frozenset({"sampling_rate", "units", "leads"})


class ECGPipeline(Pipeline):
    """Takes a record, a path, or an array with `sampling_rate=`.

    A list of these gives a list, and a `Dataset` or a generator gives an iterator. `preprocess`
    makes a job of one record, with its `windows` of about 10 s, and `_forward` takes many jobs.
    """

    _load_feature_extractor = True
    _load_processor = _load_image_processor = _load_video_processor = _load_tokenizer = False

    feature_extractor: Any
    cpu_batch_size = 8  # windows whose activations still fit the cache
    accelerator_batch_size = 128
    input_options = READING_OPTIONS
    output_options: frozenset[str] = frozenset()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.model.eval()  # one straight from training would let BatchNorm mix the records

    def get_inference_context(self) -> Any:
        return torch.inference_mode

    def save_pretrained(self, save_directory: str | os.PathLike[str], **options: Any) -> None:
        self.model.feature_extractor = self.feature_extractor
        self.model.save_pretrained(save_directory, **options)
        self.feature_extractor.save_pretrained(save_directory)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        self.model.feature_extractor = self.feature_extractor
        return self.model.push_to_hub(repo_id, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        if unknown := options.keys() - self.input_options - self.output_options:
            raise TypeError(f"Unknown options for {self.task}: {', '.join(sorted(unknown))}.")
        before, after = (
            {name: options[name] for name in names & options.keys()}
            for names in (self.input_options, self.output_options)
        )
        return before, {}, after

    def _options(self, options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """A call's options over the pipeline's own, for `preprocess` and for `postprocess`."""
        before, _, after = self._sanitize_parameters(**options)
        return self._preprocess_params | before, self._postprocess_params | after

    def __call__(self, inputs: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        before, after = self._options(options)
        if batch_size is not None and batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}.")
        sources = inputs if is_batch(inputs) else [inputs]
        jobs = self.run_jobs((self.preprocess(each, **before) for each in sources), batch_size)
        results = (self.postprocess(job, **after) for job in jobs)
        if not is_batch(inputs):
            return next(results)
        return list(results) if isinstance(inputs, list | tuple) else results

    def run_jobs(self, jobs: Iterable[Any], batch_size: int | None = None) -> Iterator[Any]:
        """Take jobs from `preprocess` through the model, in order and ready for `postprocess`."""
        default = self.cpu_batch_size if self.device.type == "cpu" else self.accelerator_batch_size
        size = batch_size or self._batch_size or default
        # Stock batching pads one tensor for each input. Here, short records share a batch and a
        # long one fills many.
        group, waiting = [], 0
        for job in jobs:
            group.append(job)
            waiting += job.windows
            del job  # or it would stay in memory while the next is made
            if waiting >= 4 * size:
                yield from self.forward(group, batch_size=size)
                group, waiting = [], 0
        yield from self.forward(group, batch_size=size)
