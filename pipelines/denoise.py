"""Denoise a WFDB record with transformers' own `pipeline`: `python denoise.py 105.hea out/105`."""

import sys

import transformers

import ecg_mamba  # registers the task

denoiser = transformers.pipeline("ecg-denoising", model=ecg_mamba.checkpoint("dr-net-mamba"))
clean = denoiser(sys.argv[1])
print(ecg_mamba.write(clean, sys.argv[2]))
