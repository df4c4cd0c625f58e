"""The one form of a signal, and the checks that it passes on entry."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float32]

MIN_RATE, MAX_RATE = 50, 50_000  # Hz
MIN_RANGE, MAX_RANGE = 0.01, 50  # mV, from the lowest to the highest sample of a typical 2 s
UNIT_SECONDS, UNIT_STRETCHES = 2, 64  # the stretches by which a signal's unit is judged
MAX_CHANNELS, MAX_DAYS, MAX_VALUE = 512, 60, 1e9
MAX_IN_MEMORY = 2**31  # samples


class Record(TypedDict):
    signal: Signal  # (leads, time) in mV; NaN is a missing sample
    sampling_rate: float
    leads: list[str] | None
    # From a denoiser that estimates its error, in the shape of `signal`:
    error: NotRequired[Signal]  # mV to either side of `signal`, that hold 90% of the true values
    beyond_repair: NotRequired[NDArray[np.bool_]]  # where the estimated SNR is under 6 dB


def is_batch(inputs: Any) -> bool:
    """Whether `inputs` holds several signals. Nested lists of numbers are one signal."""
    if isinstance(inputs, list | tuple):
        first = inputs[0] if inputs else {}
        return not isinstance(first, list | tuple | int | float | np.number)
    one = isinstance(inputs, Mapping | str | bytes) or hasattr(inputs, "__array__")
    return not one and isinstance(inputs, Iterable)


def runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The start and the stop of each stretch of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def check_rate(rate: Any) -> float:
    if rate is None:
        raise ValueError("The sampling rate is missing: pass sampling_rate= in Hz.")
    if np.ndim(rate) == 0 and hasattr(rate, "item"):
        rate = rate.item()
    if not isinstance(rate, numbers.Real) or not MIN_RATE <= float(rate) <= MAX_RATE:
        raise ValueError(f"The sampling rate must be {MIN_RATE} to {MAX_RATE} Hz, not {rate!r}.")
    return float(rate)


def check_length(length: int, rate: float) -> None:
    if (days := length / rate / 86_400) > MAX_DAYS:
        raise ValueError(f"It lasts {days:,.0f} days, and the limit is {MAX_DAYS}.")


def agree(name: str, own: Any, given: Any) -> Any:
    """An input's own value or else the caller's, which may fill a gap but never overrule."""
    if own is not None and given is not None and not np.array_equal(own, given):
        raise ValueError(f"The input's {name} is {own}, but {given} was given.")
    return given if own is None else own


def check_values(signal: Signal) -> None:
    if np.fmax.reduce(signal, None) > MAX_VALUE or np.fmin.reduce(signal, None) < -MAX_VALUE:
        raise ValueError(
            f"The signal holds values that are infinite or beyond {MAX_VALUE:g} mV: mark missing "
            "samples with NaN."
        )


def _check_signal(values: Any) -> Signal:
    try:
        array = np.asanyarray(values)
    except ValueError:
        raise ValueError("The signal's leads differ in length.") from None
    if array.dtype.kind not in "fiu":
        raise ValueError(f"The signal must hold real numbers, not {array.dtype}.")
    if array.size == 0:
        raise ValueError(f"The signal is empty: its shape is {array.shape}.")
    if array.ndim not in (1, 2):
        raise ValueError(f"The signal must be (leads, time) or (time,), not {array.shape}.")
    signal = np.atleast_2d(np.ma.filled(array.astype(np.float32, copy=False), np.nan))
    check_values(signal)
    return signal


def as_record(
    source: Any, sampling_rate: float | None = None, leads: Sequence[str] | None = None
) -> Record:
    """Check a record, or make one from an array. The signal may share memory with `source`."""
    leads = [leads] if isinstance(leads, str) else leads
    if isinstance(source, Mapping):
        if "signal" not in source:
            raise ValueError(f"A record needs a 'signal', but its keys are {list(source)}.")
        sampling_rate = agree("sampling rate", source.get("sampling_rate"), sampling_rate)
        leads = agree("list of leads", source.get("leads"), leads)
        source = source["signal"]
    signal = _check_signal(source)
    names = None if leads is None else [str(name) for name in np.atleast_1d(np.asarray(leads))]
    count, length = signal.shape
    if count > length and (names is None or len(names) != count):
        raise ValueError(f"The signal looks transposed: it is {signal.shape}, not (leads, time).")
    if count > MAX_CHANNELS:
        raise ValueError(f"The signal has {count:,} leads, and the limit is {MAX_CHANNELS}.")
    if names is not None and len(names) != count:
        raise ValueError(f"The signal has {count} leads, but {len(names)} are named.")
    return {"signal": signal, "sampling_rate": check_rate(sampling_rate), "leads": names}


def unit_stretches(length: int, size: int) -> NDArray[np.intp]:
    """Which whole stretches of `size` samples to judge a signal's unit by."""
    count = max(1, length // size)
    return np.arange(min(count, UNIT_STRETCHES)) * count // min(count, UNIT_STRETCHES)


def check_millivolts(signal: Signal, sampling_rate: float) -> bool:
    """Refuse a signal whose size shows another unit. False for a flat one, which shows nothing."""
    size = min(round(UNIT_SECONDS * sampling_rate), signal.shape[1])
    stretches = signal[:, : signal.shape[1] // size * size].reshape(len(signal), -1, size)
    stretches = stretches[:, unit_stretches(signal.shape[1], size)]
    ranges = np.fmax.reduce(stretches, axis=2) - np.fmin.reduce(stretches, axis=2)
    ranges = np.sort(np.where(ranges > 0, ranges, np.nan))  # NaN goes last
    medians = ranges[np.arange(len(ranges)), (ranges > 0).sum(1) // 2]
    typical = np.sort(medians[medians > 0])
    if len(typical) and (typical[len(typical) // 2] > MAX_RANGE or typical[-1] < MIN_RANGE):
        raise ValueError(
            f"The signal's typical range is {typical[len(typical) // 2]:.3g}, which is no ECG in "
            "mV: check its unit."
        )
    return len(typical) > 0
