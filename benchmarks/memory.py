"""The rise in a process's peak resident size. It needs Linux."""

import re
from pathlib import Path


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def with_peak_rise(call):
    """What `call` returns, and the MB that it needs above what is resident already."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    return call(), _megabytes("VmHWM") - before
