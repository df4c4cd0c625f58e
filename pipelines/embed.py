"""Embed a record with transformers' own `pipeline`: `python embed.py 00001_lr.hea`."""

import sys

import transformers

import ecg_mamba  # registers the task

embedder = transformers.pipeline("ecg-feature-extraction", model=ecg_mamba.checkpoint("encoder"))
print(*embedder(sys.argv[1]), sep=",")
