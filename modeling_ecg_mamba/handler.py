"""Serves a saved model on a Hugging Face Inference Endpoint.

A request is {"inputs": RECORD or [RECORD, ...], "parameters": {...}}. null is a missing sample.
"""

from typing import Any

import numpy as np
import transformers


def _record(source: Any) -> dict[str, Any]:
    if (
        not isinstance(source, dict) or "signal" not in source
    ):  # a path would read the server's disk
        raise ValueError("Each input must have a 'signal', a 'sampling_rate' and its 'leads'.")
    return source | {"signal": np.array(source["signal"], np.float32)}


def _as_json(result: Any) -> Any:
    if isinstance(result, np.ndarray):
        return np.where(np.isnan(result), None, result).tolist()  # type: ignore[call-overload]
    if isinstance(result, dict):
        return {key: _as_json(value) for key, value in result.items()}
    return list(map(_as_json, result)) if isinstance(result, list) else result


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        self.pipeline = transformers.pipeline(model=path, trust_remote_code=True)

    def __call__(self, request: dict[str, Any]) -> Any:
        inputs = request.get("inputs")
        records = list(map(_record, inputs)) if isinstance(inputs, list) else _record(inputs)
        return _as_json(self.pipeline(records, **request.get("parameters") or {}))
