"""Numba kernels for the mixer's convolution and scan, forward and backward.

Arrays are float32 with channels last, in multiples of LANES. A task is one record and one group of
channels. Tasks write to disjoint memory: sums over records or groups are left to the caller.
"""

from typing import Any

import numpy as np

from .simd import (
    LANES,
    LN_2,
    accumulate,
    exp2,
    load,
    row_sums,
    sigmoid,
    silu_slope,
    softplus,
    splat,
    store,
    tile,
    where_less,
)

try:
    from numba import njit, prange
except ImportError as error:  # in a try, or the Hub would demand it of every user
    raise ImportError("The CPU kernels need Numba.") from error

CHUNK = LANES  # steps between saved states; a chunk's working rows fit the L1 cache

# Nothing here allocates. With reference counting on, passing an array costs more than the maths.
_kernel: Any = njit(_nrt=False)
_inline: Any = njit(_nrt=False, forceinline=True)


@_inline
def _locate(task: int, groups: int, channels: int) -> tuple[int, int, range]:
    record, group = task // groups, task % groups
    blocks = channels // LANES
    first, last = blocks * group // groups, blocks * (group + 1) // groups
    return record, group, range(first * LANES, last * LANES, LANES)


@_inline
def _input_at(x: Any, history: Any, b: int, t: int, c: int) -> Any:
    return load(x, (b, t, c)) if t >= 0 else load(history, (b, history.shape[1] + t, c))


@_inline
def _convolve_at(x: Any, history: Any, weight: Any, bias: Any, b: int, t: int, c: int) -> Any:
    value = load(bias, (c,))
    for k in range(len(weight)):
        value += load(weight, (k, c)) * _input_at(x, history, b, t + k + 1 - len(weight), c)
    return value


@_kernel
def _conv_forward(task: int, groups: int, arrays: Any) -> None:
    x, history, weight, bias, out = arrays
    b, _, channels = _locate(task, groups, x.shape[2])
    for t in range(x.shape[1]):
        for c in channels:
            value = _convolve_at(x, history, weight, bias, b, t, c)
            store(out, (b, t, c), value * sigmoid(value))


@_kernel
def _conv_backward(task: int, groups: int, arrays: Any) -> None:
    x, history, weight, bias, d_out, d_x, d_history, d_weight, d_bias = arrays
    b, _, channels = _locate(task, groups, x.shape[2])
    past = history.shape[1]
    for t in range(x.shape[1]):
        for c in channels:
            value = _convolve_at(x, history, weight, bias, b, t, c)
            d_value = load(d_out, (b, t, c)) * silu_slope(value, sigmoid(value))
            accumulate(d_bias, (b, c), d_value)
            store(d_x, (b, t, c), splat(0.0))
            for k in range(len(weight)):
                accumulate(d_weight, (b, k, c), d_value * _input_at(x, history, b, t + k - past, c))
                if t + k >= past:
                    accumulate(d_x, (b, t + k - past, c), d_value * load(weight, (k, c)))
                else:
                    accumulate(d_history, (b, t + k, c), d_value * load(weight, (k, c)))


@_inline
def _step_size(delta: Any) -> Any:
    # Exactly zero for the very negative values that mark padding.
    return where_less(delta, -44.0, 0.0, softplus(delta))


@_kernel
def _scan_forward(task: int, groups: int, arrays: Any) -> None:
    # rates is A log2(e). `saved` and `ungated` are empty unless a backward pass will follow.
    u, delta, rates, B, C, D, z, state, out, saved, ungated = arrays
    b, _, channels = _locate(task, groups, u.shape[2])
    dt, drive, y = tile(), tile(), tile()
    for start in range(0, u.shape[1], CHUNK):
        steps = min(CHUNK, u.shape[1] - start)
        for c in channels:
            for t in range(steps):
                at = (b, start + t, c)
                size = _step_size(load(delta, at))
                store(dt, t, size)
                store(drive, t, size * load(u, at))
                store(y, t, load(D, (c,)) * load(u, at))
            for n in range(len(rates)):
                rate, h = load(rates, (n, c)), load(state, (b, n, c))
                if saved.size:
                    store(saved, (b, start // CHUNK, n, c), h)
                B_n, C_n = B[b, start:, n], C[b, start:, n]
                for t in range(steps):
                    h = exp2(load(dt, t) * rate) * h + load(drive, t) * B_n[t]
                    accumulate(y, t, h * C_n[t])
                store(state, (b, n, c), h)
            for t in range(steps):
                at = (b, start + t, c)
                gate = load(z, at)
                store(out, at, load(y, t) * gate * sigmoid(gate))
                if saved.size:
                    store(ungated, at, load(y, t))


@_kernel
def _scan_backward(task: int, groups: int, arrays: Any) -> None:
    # d_B and d_C are (groups, batch, states, time), with time padded to whole chunks.
    u, delta, rates, B, C, D, z, saved, ungated, d_out = arrays[:10]
    d_state, d_u, d_delta, d_A, d_B, d_C, d_D, d_z = arrays[10:]
    b, group, channels = _locate(task, groups, u.shape[2])
    dt, drive, decays, states = tile(), tile(), tile(), tile()
    d_y, d_dt, d_drive, terms = tile(), tile(), tile(), tile()
    for chunk in range(saved.shape[1] - 1, -1, -1):
        start = chunk * CHUNK
        steps = min(CHUNK, u.shape[1] - start)
        for c in channels:
            for t in range(steps):
                at = (b, start + t, c)
                size, gate = _step_size(load(delta, at)), load(z, at)
                opening = sigmoid(gate)
                store(d_z, at, load(d_out, at) * load(ungated, at) * silu_slope(gate, opening))
                store(d_y, t, load(d_out, at) * gate * opening)
                store(dt, t, size)
                store(drive, t, size * load(u, at))
                store(d_dt, t, splat(0.0))
                store(d_drive, t, splat(0.0))
            for n in range(len(rates)):
                B_n, C_n = B[b, start:, n], C[b, start:, n]
                rate, h = load(rates, (n, c)), load(saved, (b, chunk, n, c))
                for t in range(steps):
                    decay = exp2(load(dt, t) * rate)
                    decayed = decay * h
                    store(decays, t, decay)
                    h = decayed + load(drive, t) * B_n[t]
                    store(states, t, decayed)
                    store(terms, t, load(d_y, t) * h)
                accumulate(d_C, (group, b, n, start), row_sums(terms))
                d_h, d_A_n = load(d_state, (b, n, c)), splat(0.0)
                for back in range(steps):
                    t = max(steps - 1 - back, 0)  # max spares the check for negative indices
                    d_h += load(d_y, t) * C_n[t]
                    store(terms, t, d_h * load(drive, t))
                    accumulate(d_drive, t, d_h * B_n[t])
                    d_exponent = d_h * load(states, t)
                    d_A_n += d_exponent * load(dt, t)
                    accumulate(d_dt, t, d_exponent * rate)
                    d_h *= load(decays, t)
                accumulate(d_B, (group, b, n, start), row_sums(terms))
                store(d_state, (b, n, c), d_h)
                accumulate(d_A, (b, n, c), d_A_n)
            for t in range(steps):
                at = (b, start + t, c)
                d_pushed, d_skip = load(d_drive, t), load(d_y, t)
                d_size = load(d_dt, t) * LN_2 + d_pushed * load(u, at)
                store(d_delta, at, d_size * sigmoid(load(delta, at)))
                store(d_u, at, d_pushed * load(dt, t) + d_skip * load(D, (c,)))
                accumulate(d_D, (b, c), d_skip * load(u, at))


# The entry points, compiled by `launch`. Numba cannot cache a function that takes or closes over
# another, hence one for each kernel. The serial branch never touches a thread pool.


def conv_forward(threaded: bool, tasks: int, groups: int, arrays: Any) -> None:
    if threaded:
        for task in prange(tasks):
            _conv_forward(np.int64(task), groups, arrays)
    else:
        for serial_task in range(tasks):
            _conv_forward(serial_task, groups, arrays)


def conv_backward(threaded: bool, tasks: int, groups: int, arrays: Any) -> None:
    if threaded:
        for task in prange(tasks):
            _conv_backward(np.int64(task), groups, arrays)
    else:
        for serial_task in range(tasks):
            _conv_backward(serial_task, groups, arrays)


def scan_forward(threaded: bool, tasks: int, groups: int, arrays: Any) -> None:
    if threaded:
        for task in prange(tasks):
            _scan_forward(np.int64(task), groups, arrays)
    else:
        for serial_task in range(tasks):
            _scan_forward(serial_task, groups, arrays)


def scan_backward(threaded: bool, tasks: int, groups: int, arrays: Any) -> None:
    if threaded:
        for task in prange(tasks):
            _scan_backward(np.int64(task), groups, arrays)
    else:
        for serial_task in range(tasks):
            _scan_backward(serial_task, groups, arrays)
