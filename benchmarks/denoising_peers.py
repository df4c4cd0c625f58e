"""Denoisers to compare, each a function from a list of records to a list of records."""

import itertools

import neurokit2
import numpy as np
import pywt
from scipy.signal import sosfiltfilt

import ecg_mamba
from modeling_ecg_mamba.spectra import DIAGNOSTIC_BAND, band_sections

BANDS = list(itertools.product([0.5, 0.6, 0.75, 1, 1.5, 2], [15, 20, 25, 30, 40, 55, 80, 150]))


def by_lead(function):
    """From a function of one lead and its rate."""

    def denoise(records):
        return [
            {"signal": np.stack([function(lead, each["sampling_rate"]) for lead in each["signal"]])}
            for each in records
        ]

    return denoise


def butterworth(signal, rate, band=DIAGNOSTIC_BAND):
    """With the default band, this makes the target. The padding is SciPy's, not the model's."""
    return sosfiltfilt(band_sections(band, rate), signal).astype(np.float32)


def wavelet_shrinkage(lead, rate):
    """BayesShrink on sym8, with the noise level from the finest details, in the target's band."""
    coarse, *details = pywt.wavedec(lead, "sym8", level=int(np.log2(rate / 15)))
    noise = (np.median(np.abs(details[-1])) / 0.6745) ** 2
    for each in details:
        threshold = noise / np.sqrt(max(each.var() - noise, 1e-12))
        each[:] = np.sign(each) * np.maximum(np.abs(each) - threshold, 0)
    return butterworth(pywt.waverec([coarse, *details], "sym8")[: len(lead)], rate)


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
    def neurokit(method):
        return by_lead(lambda lead, rate: neurokit2.ecg_clean(lead, int(rate), method))

    return {
        "NeuroKit2": neurokit("neurokit"),
        "NeuroKit2, biosppy": neurokit("biosppy"),
        "Wavelet shrinkage": by_lead(wavelet_shrinkage),
        "DR-net-Mamba": ecg_mamba.pipeline("ecg-denoising", "dr-net-mamba"),
    }


def detect(lead, rate):
    """The samples of the beats that NeuroKit2 finds, with its own filter before."""
    filtered = neurokit2.ecg_clean(lead, int(rate))
    return neurokit2.ecg_findpeaks(filtered, int(rate))["ECG_R_Peaks"]
