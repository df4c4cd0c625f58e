"""The memory and time that classifying 30 minutes of 12 leads takes, above the loaded model.

Memory is the rise in peak resident size, with the record itself counted. It needs Linux.
"""

import argparse
import json
import time

import numpy as np
from measuring import peak_rise

import ecg_mamba
from modeling_ecg_mamba.leads import STANDARD_LEADS

RATE = 257  # INCART's


def record(seconds):
    signal = np.random.default_rng(0).standard_normal((12, seconds * RATE), np.float32)
    return {"signal": signal, "sampling_rate": RATE, "leads": STANDARD_LEADS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a checkpoint, or 'paper' for that preset, untrained")
    parser.add_argument("--blocks", type=int, default=4, help="of the paper's preset")
    parser.add_argument("--minutes", type=int, default=30)
    options = parser.parse_args()
    model, extra = options.model, {}
    if model == "paper":
        config = ecg_mamba.EncoderConfig(num_hidden_layers=options.blocks)
        model = ecg_mamba.EncoderForSequenceClassification(config)
        extra = {"feature_extractor": ecg_mamba.EncoderFeatureExtractor()}
    classifier = ecg_mamba.pipeline("ecg-classification", model, device="cpu", **extra)
    classifier(record(2))  # loads the kernels
    start = time.perf_counter()
    rise = peak_rise(lambda: classifier(record(60 * options.minutes)))
    seconds = time.perf_counter() - start
    print(json.dumps({"megabytes": round(rise), "seconds": round(seconds, 1)}))


if __name__ == "__main__":
    main()
