"""Centres windows of ECG on their drifting baseline, and leaves the band from 1 Hz up alone."""

import functools

import numpy as np

from .records import Signal

MAX_SWAY = 0.5  # RMS, over that of all that is faster; the paper's noise rarely reaches it


def rms(windows: Signal) -> Signal:
    return np.sqrt(np.einsum("wt,wt->w", windows, windows)[:, None] / windows.shape[1])


@functools.lru_cache(maxsize=16)
def _bases(length: int, cycles: float) -> tuple[Signal, Signal]:
    """Orthogonal rows for the drift, and for the sway, which fades out from 2 to 3.3 `cycles`."""
    time = (np.arange(length) + 0.5) / length
    orders = np.arange(1, 2 * cycles * 10 / 3)
    cosines, slow = np.cos(np.pi * orders[:, None] * time), int(2 * cycles)
    # The slope and the parabola fit the window's ends, where all cosines are level.
    drift = [np.ones(length), time, *cosines[:slow]]
    sway = [time**2, *cosines[slow:]] if slow else []
    rows = np.linalg.qr(np.stack(drift + sway, axis=1))[0].T.astype(np.float32)
    fade = np.interp(orders[slow - 1 :], [4 * cycles, 20 / 3 * cycles], [0, np.pi / 2])
    rows[len(drift) :] *= np.cos(fade[: len(sway), None])
    return rows[: len(drift)], rows[len(drift) :]


def _project(windows: Signal, rows: Signal) -> Signal:
    if not len(rows):  # einsum over an empty axis can read stale memory, and return its NaN
        return np.zeros_like(windows)
    # einsum, because a threaded BLAS call would leave its threads spinning against torch's
    return np.einsum("wk,kt->wt", np.einsum("wt,kt->wk", windows, rows), rows)


def remove_drift(windows: Signal, cycles: float) -> None:
    """Subtract, in place, a fit of all that has at most `cycles` cycles in a window.

    The sway just above that, such as deep breathing, is only cut down to a size that models know.
    Removing it all would take the ECG's slowest waves with it.
    """
    drift_rows, sway_rows = _bases(windows.shape[1], cycles)
    windows -= _project(windows, drift_rows)
    sway = _project(windows, sway_rows)
    excess = np.maximum(rms(sway) - MAX_SWAY * rms(windows - sway), 0)
    windows -= excess / np.maximum(rms(sway), 1e-30) * sway
