"""A long record from disk to disk: time and peak memory, beside NeuroKit2. It needs Linux."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# In processes of their own: a child's peak memory starts from that of its parent.
MAKE = """import sys, numpy as np
from pathlib import Path
from datasets_scripts.synthetic import synthetic_record
from ecg_mamba.noise import Noise
from modeling_ecg_mamba.leads import STANDARD_LEADS
from modeling_ecg_mamba.resampling import resample_with_gaps
folder, (hours, leads, rate) = Path(sys.argv[1]), map(int, sys.argv[2:])
clean = synthetic_record(0, 360)
clean = clean | {"signal": clean["signal"].repeat(leads, 0), "leads": None}
signal = resample_with_gaps(Noise.synthetic("test").add(clean, "medium", 0)["signal"], 360, rate)
with (folder / "holter.dat").open("wb") as file:
    file.writelines([(1000 * signal.T).astype("<i2").tobytes()] * 10 * hours)
lines = [f"holter.dat 16 1000/mV 16 0 0 0 0 {name}" for name in STANDARD_LEADS[:leads]]
(folder / "holter.hea").write_text("\\n".join([f"holter {leads} {rate}", *lines]))"""
PEER = """import sys, time, neurokit2, ecg_mamba
record = ecg_mamba.read(sys.argv[1])
start = time.perf_counter()
for lead in record["signal"]:
    neurokit2.ecg_clean(lead, int(record["sampling_rate"]))
print(time.perf_counter() - start)"""


def measure(*arguments):
    """Seconds and MB."""
    start = time.perf_counter()
    command = subprocess.Popen(
        [sys.executable, "-m", "ecg_mamba", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("hours", 24), ("leads", 2), ("rate", 360)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--commands", nargs="+", default=["denoise", "classify"])
    parser.add_argument("--no-peer", action="store_true", help="it holds the record in memory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes = map(str, (options.hours, options.leads, options.rate))
        subprocess.run([sys.executable, "-c", MAKE, folder, *sizes], check=True)
        header = Path(folder, "holter.hea")
        for command in options.commands:
            seconds, megabytes = measure(*command.split(), header, "-o", f"{folder}/out")
            print(f"{command}: {seconds:.1f} s, {megabytes:.0f} MB", flush=True)
        if not options.no_peer:
            seconds = float(subprocess.check_output([sys.executable, "-c", PEER, header]))
            print(f"NeuroKit2's ecg_clean, on the signal in memory: {seconds:.1f} s")
    print(f"--help: {measure('--help')[0]:.2f} s")


if __name__ == "__main__":
    main()
