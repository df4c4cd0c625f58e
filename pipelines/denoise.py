"""Denoise a record with transformers' own `pipeline`: `python denoise.py 105.hea out/105`."""

import sys

import transformers

import ecg_mamba  # registers the task

denoiser = transformers.pipeline("ecg-denoising", model=ecg_mamba.checkpoint("denoiser"))
clean = denoiser(sys.argv[1])
print(ecg_mamba.write(clean, sys.argv[2]))
