"""A clean record with its target and its beats, and what can be measured on them."""

from dataclasses import dataclass

import numpy as np
from denoising_peers import butterworth

from ecg_mamba.noise import LEVELS
from ecg_mamba.training.events import find_beats

EDGE = 2  # seconds at each end that are not scored
EXTRA_NOISE = {"-12 dB": -12, "-6 dB": -6, "medium": 0, "+6 dB": 6}


def level(name):
    """Each source's SNR."""
    if name == "none":
        return {}
    return {kind: snr - EXTRA_NOISE[name] for kind, snr in LEVELS["medium"].items()}


@dataclass
class Case:
    raw: np.ndarray  # (leads, time), unfiltered
    rate: float
    patient: str
    beats: np.ndarray | None = None
    symbols: np.ndarray | None = None

    def __post_init__(self):
        self.target = butterworth(self.raw, self.rate)
        self.scored = slice(round(EDGE * self.rate), -round(EDGE * self.rate))
        if self.beats is None:
            self.beats = find_beats(self.target, self.rate)
        self.inner = (self.beats > self.scored.start) & (
            self.beats < self.raw.shape[1] + self.scored.stop
        )

    def record(self, signal):
        return {"signal": signal, "sampling_rate": self.rate}

    def noise(self, source, snrs, seed):
        """Each lead's own, scaled against its target."""
        return source.add(self.record(self.target), snrs, seed)["signal"] - self.target

    def around(self, signal, start, stop):
        """(leads, scored beats, time), from `start` to `stop` seconds after each beat."""
        offsets = np.arange(round(start * self.rate), round(stop * self.rate))
        return signal[:, self.beats[self.inner, None] + offsets]

    def qrs_heights(self, signal):
        return np.ptp(self.around(signal, -0.06, 0.06), axis=2)

    def st_levels(self, signal):
        """In µV above the PR segment."""
        st, pr = self.around(signal, 0.1, 0.12), self.around(signal, -0.09, -0.07)
        return 1000 * (st.mean(2) - pr.mean(2))


def noisy_records(cases, source, snrs):
    return [case.record(case.raw + case.noise(source, snrs, i)) for i, case in enumerate(cases)]


def rounded(value, digits=1):
    return np.round(np.asarray(value, float), digits).tolist()
