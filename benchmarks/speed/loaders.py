"""Reading files and datasets, beside the library that users would otherwise take."""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import edfio
import pandas
import wfdb
from measuring import medians, row, seconds, table

import ecg_mamba
from pipelines import record

READERS = {
    ".hea": ("wfdb", lambda path: wfdb.rdsamp(str(path.with_suffix("")))),
    ".edf": ("edfio", lambda path: [each.data for each in edfio.read_edf(path).signals]),
    ".csv": ("pandas", pandas.read_csv),
}
RECORDS = 3000  # a third from each split


def files(folder):
    for suffix, (peer, read) in READERS.items():
        for length in (10, 1800):
            path = ecg_mamba.write(record(12, length, 500), folder / f"{length}{suffix}")
            yield (
                f"`read`, 12-lead {length:,} s, `{suffix}`",
                peer,
                *medians(partial(ecg_mamba.read, path), partial(read, path)),
            )


def take(splits):
    return [row["signal"] for split in splits.values() for row in split]


def ptb_xl(folder, data_dir):
    load = partial(ecg_mamba.load_dataset, "ptb-xl", data_dir=data_dir, limit=RECORDS // 3)
    paths = sorted(data_dir.rglob("*_lr.hea"))[:RECORDS]
    peer = seconds(lambda: [*map(READERS[".hea"][1], paths)])
    for name, options in (
        ("streamed", {"streaming": True}),
        ("first time", {"cache_dir": folder}),
        ("cached", {"cache_dir": folder}),
    ):
        own = seconds(lambda options=options: take(load(**options)))
        yield f"`load_dataset`, {RECORDS:,} of PTB-XL, {name}", "wfdb", own, peer


def run(options):
    table("Reading", "Call", "Ours, ms", "Peer", "Peer, ms", "Speed-up")
    with tempfile.TemporaryDirectory() as name:
        cases = itertools.chain(files(Path(name)), ptb_xl(Path(name), options.data_dir))
        for call, peer, own, other in cases:
            row(call, 1000 * own, peer, 1000 * other, f"{other / own:.1f}x")
