"""Adds noise to a synthetic ECG and removes it, with no download."""

from pathlib import Path

from datasets_scripts.synthetic import synthetic_record

from .metrics import snr
from .noise import Noise
from .plotting import plot
from .registry import pipeline
from .targets import band_pass
from .writing import staged


def run_demo(folder: Path) -> None:
    clean = synthetic_record(seed=3, seconds=10)
    clean["signal"] = band_pass(clean["signal"], clean["sampling_rate"], mirror_ends=True)
    noisy = Noise.synthetic("test").add(clean, "medium", seed=0)
    denoised = pipeline("ecg-denoising")(noisy)
    with staged(folder) as scratch:
        plot({"noisy": noisy, "denoised": denoised, "clean": clean}, scratch / "demo.png")
    before, after = (snr(clean["signal"], each["signal"]).item() for each in (noisy, denoised))
    print("A synthetic ECG of 10 s, with synthetic wander, muscle, motion and white noise")
    print(f"SNR before: {before:5.1f} dB")
    print(f"SNR after:  {after:5.1f} dB")
    print(f"Plot: {folder / 'demo.png'}")
