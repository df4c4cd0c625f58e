"""Compiles the CPU kernels on first use, and runs them on as many threads as torch uses."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .simd import LANES

try:
    import numba
except ImportError as error:  # in a try, or the Hub would demand it of every user
    raise ImportError("The CPU kernels need Numba.") from error

_IMPORTING_PROCESS = os.getpid()
# Numba's "workqueue" threading layer, its choice without OpenMP, aborts on concurrent calls.
_POOL_LOCK = threading.Lock()


def _thread_count() -> int:
    if os.getpid() != _IMPORTING_PROCESS:  # thread pools do not survive a fork
        return 1
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


@functools.cache
def _compile(kernel: Callable[..., None], ranks: tuple[int, ...]) -> Any:
    arrays = numba.types.Tuple([numba.types.Array(numba.float32, rank, "A") for rank in ranks])
    dispatcher = numba.njit(parallel=True, nogil=True)(kernel)
    with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
        dispatcher.enable_caching()
    threads = torch.get_num_threads()
    dispatcher.compile((numba.boolean, numba.int64, numba.int64, arrays))
    dispatcher.disable_compile()
    if (
        torch.get_num_threads() != threads
    ):  # Numba resets the OpenMP count that it shares with torch
        torch.set_num_threads(threads)
    return dispatcher


def channel_groups(x: Tensor) -> int:
    """How many groups to split the channels of (batch, time, channels) into, for an even load."""
    threads, batch = _thread_count(), x.shape[0]
    if not isinstance(batch, int) or batch >= 8 * threads:  # a traced size needs no groups
        return 1
    return min(threads // math.gcd(batch, threads), x.shape[2] // LANES)


def launch(kernel: Callable[..., None], groups: int, *tensors: Tensor) -> None:
    """Run `kernel` on each record of the first tensor, in each group of channels. No autograd."""
    arrays = tuple(tensor.numpy() for tensor in tensors)
    compiled = _compile(kernel, tuple(array.ndim for array in arrays))
    tasks = len(arrays[0]) * groups
    threads = _thread_count()
    if min(threads, tasks) <= 1:
        compiled(False, tasks, groups, arrays)
        return
    with _POOL_LOCK:
        previous = numba.get_num_threads()
        numba.set_num_threads(threads)
        try:
            compiled(True, tasks, groups, arrays)
        finally:
            numba.set_num_threads(previous)
