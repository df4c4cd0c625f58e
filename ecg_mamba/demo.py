"""Adds noise to a synthetic ECG and removes it, with no download."""

from pathlib import Path

from datasets_scripts.synthetic import synthetic_record

from .metrics import snr
from .noise import Noise
from .plotting import plot
from .registry import pipeline
from .targets import diagnostic_band


def run_demo(folder: Path) -> None:
    clean = diagnostic_band(raw := synthetic_record(seed=3, seconds=10))
    noisy = Noise.synthetic("test").add(clean, "medium", seed=0)
    noisy["signal"] += raw["signal"] - raw["signal"].mean() - clean["signal"]  # as if unfiltered
    denoised = pipeline("ecg-denoising")(noisy)
    plot({"noisy": noisy, "denoised": denoised, "clean": clean}, folder / "demo.png")
    before, after = (snr(clean["signal"], each["signal"]).item() for each in (noisy, denoised))
    print("A synthetic ECG of 10 s, with synthetic wander, muscle, motion and white noise")
    print(f"SNR before: {before:5.1f} dB")
    print(f"SNR after:  {after:5.1f} dB")
    print(f"Plot: {folder / 'demo.png'}")
