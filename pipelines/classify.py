"""Classify a record with transformers' own `pipeline`: `python classify.py 00001_lr.hea`."""

import sys

import transformers

import ecg_mamba  # registers the task

classifier = transformers.pipeline("ecg-classification", model=ecg_mamba.checkpoint("classifier"))
for result in classifier(sys.argv[1]):
    print(f"{result['label']:5} {result['score']:.3f}")
