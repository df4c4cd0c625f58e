"""The command from a cold start, from disk to disk: its time and its peak memory."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import figure, row, table

from pipelines import describe, record

LIBRARIES = "import numba, scipy.signal, torch, wfdb; from transformers import pipeline"
CASES = [  # the command, leads, seconds, Hz
    ("denoise", 12, 10, 500),
    ("classify", 12, 10, 500),
    ("embed", 12, 10, 500),
    ("denoise --plot", 2, 1800, 360),
    ("denoise", 12, 7200, 500),
    ("classify", 12, 7200, 500),
    ("denoise", 2, 24 * 3600, 360),
]
# A small process in between, since a child's peak memory starts from that of its parent.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""
NEUROKIT = """import sys, neurokit2, numpy, wfdb
signal, header = wfdb.rdsamp(sys.argv[1].removesuffix(".hea"))
clean = [neurokit2.ecg_clean(lead, header["fs"]) for lead in signal.T]
numpy.save(sys.argv[2], clean)"""


def measure(*arguments, **environment):
    """Seconds and MB."""
    command = [sys.executable, "-c", MEASURE, *arguments]
    return [*map(float, subprocess.check_output(command, env=os.environ | environment).split())]


def write(folder, leads, seconds, rate):
    """A WFDB record, of one stretch over and over."""
    stretch = record(leads, min(seconds, 60), rate)
    with (folder / "holter.dat").open("wb") as file:
        file.writelines([(1000 * stretch["signal"].T).astype("<i2").tobytes()] * -(-seconds // 60))
    lines = [f"holter.dat 16 1000/mV 16 0 0 0 0 {name}" for name in stretch["leads"]]
    (folder / "holter.hea").write_text("\n".join([f"holter {leads} {rate}", *lines]))
    return folder / "holter.hea"


def run(_):
    table("Commands", "Command", "Record", "Seconds", "MB", "Seconds over the imports")
    row("`--help`", "", *measure("-m", "ecg_mamba", "--help"), "")
    row("Importing the libraries", "", *measure("-c", LIBRARIES), "")
    with tempfile.TemporaryDirectory() as folder:
        words = ["denoise", write(Path(folder), 12, 10, 500), "-o", f"{folder}/out"]
        cells = measure("-m", "ecg_mamba", *words, NUMBA_CACHE_DIR=f"{folder}/kernels")
        row("`denoise`, compiling the kernels", describe(1, 12, 10, 500), *cells, "")
    for command, *shape in CASES:
        with tempfile.TemporaryDirectory() as folder:
            header, short = write(Path(folder), *shape), shape[1] <= 10
            runs, excess = [], []
            for i in range(3 if short else 1):
                words = [*command.split(), header, "-o", f"{folder}/{i}"]
                runs.append(measure("-m", "ecg_mamba", *words))
                excess += [runs[-1][0] - measure("-c", LIBRARIES)[0]] if short else []
            cells = map(statistics.median, zip(*runs, strict=True))
            over = figure(statistics.median(excess)) if short else ""
            row(f"`{command}`", describe(1, *shape), *cells, over)
            if shape[1] == 24 * 3600:
                cells = measure("-c", NEUROKIT, header, f"{folder}/clean")
                row("NeuroKit2's linear filters", describe(1, *shape), *cells, "")
