"""Denoisers to compare, each a function from a list of records to a list of records."""

import itertools

import neurokit2
import numpy as np

import ecg_mamba
from ecg_mamba.evaluation import classical
from modeling_ecg_mamba.spectra import DIAGNOSTIC_BAND

BANDS = list(itertools.product([0.5, 0.6, 0.75, 1, 1.5, 2], [15, 20, 25, 30, 40, 55, 80, 150]))


def on_records(function, **options):
    """From a function of a signal and its rate."""
    return lambda records: [
        {"signal": function(each["signal"], each["sampling_rate"], **options)} for each in records
    ]


def butterworth(signal, rate, band=DIAGNOSTIC_BAND):
    """With the default band, this makes the target. The padding is SciPy's, not the model's."""
    return classical.butterworth(signal, rate, band)


def leads_alone(pipeline):
    def denoise(records):
        results = [
            pipeline(list(each["signal"]), sampling_rate=each["sampling_rate"]) for each in records
        ]
        names = results[0][0].keys() - {"sampling_rate", "leads"}
        return [
            {name: np.vstack([one[name] for one in each]) for name in names} for each in results
        ]

    return denoise


def peers():
    return {
        "NeuroKit2": on_records(classical.neurokit),
        "NeuroKit2, biosppy": on_records(classical.neurokit, method="biosppy"),
        "Wavelet shrinkage": on_records(classical.wavelet_shrinkage, band=DIAGNOSTIC_BAND),
        "DR-net-Mamba": ecg_mamba.pipeline("ecg-denoising", "dr-net-mamba"),
    }


def detect(lead, rate):
    """The samples of the beats that NeuroKit2 finds, with its own filter before."""
    filtered = neurokit2.ecg_clean(lead, int(rate))
    return neurokit2.ecg_findpeaks(filtered, int(rate))["ECG_R_Peaks"]
