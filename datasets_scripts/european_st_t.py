"""The European ST-T Database."""

from itertools import compress
from pathlib import Path
from typing import Any

from modeling_ecg_mamba import read

from .annotations import BEAT_SYMBOLS, EPISODES, Row, episodes, marks, read_annotations
from .builder import SPLITS
from .holter import OPTIONS, HolterBuilder
from .physionet import locate

SAME_SUBJECT = [range(118, 123), range(123, 127), (129, 133), (136, 139), (147, 148), (154, 155)]
SAME_SUBJECT += [(162, 163)]
# Ours: 54, 18 and 18 records, with each subject in one split.
HELD_OUT = {
    "validation": "0105 0110 0116 0147 0148 0159 0170 0205 0211 0213 0306 0406 0410 0515 0602 0606 "
    "0817 1304",
    "test": "0106 0113 0118 0119 0121 0122 0203 0208 0303 0305 0409 0415 0509 0607 0613 0704 0808 "
    "1302",
}
PAPER_SECONDS, PAPER_COUNTS = 40, {"train": 2048, "validation": 256, "test": 256}


def subject(name: str) -> str:
    """The first record of the subject of a record, such as e0121, or of its excerpt sele0121."""
    number = int(name[-4:])
    return f"e{next((group[0] for group in SAME_SUBJECT if number in group), number):04}"


def split_of(name: str) -> str:
    held = (split for split, names in HELD_OUT.items() if subject(name)[1:] in names.split())
    return next(held, "train")


class EuropeanSTT(HolterBuilder):
    """European ST-T: two-lead Holter records of 2 h, with beats and ST and T episodes."""

    DATABASE = "european-st-t"

    def __init__(
        self,
        data_dir: str | Path | None = None,
        paper_segments: bool = False,
        excerpts: bool = False,
        **options: Any,
    ) -> None:
        self.excerpts = excerpts
        pattern = f"{'sel' if excerpts else ''}e[0-9][0-9][0-9][0-9]"
        needed = pattern + r"\.(hea|dat|atr)"
        root = locate("qt" if excerpts else self.DATABASE, data_dir, f"{pattern}.hea", needed)
        if excerpts:
            self.note("These are a stand-in: the QT Database's 15-minute excerpts.")
        if paper_segments:
            options = {"seconds": PAPER_SECONDS, "counts": PAPER_COUNTS} | options
        found = sorted(root.glob(f"{pattern}.hea"))
        found = list(compress(found, self.present(found, ".atr")))
        headers = {name: [each for each in found if split_of(each.stem) == name] for name in SPLITS}
        super().__init__(headers, {"episodes": EPISODES}, **options)

    def whole(self, header: Path) -> Row:
        record, notes = read(header), read_annotations(header, "atr")
        length = record["signal"].shape[1]
        return {
            **record,
            "patient_id": subject(header.stem),
            "beats": marks(notes, length, BEAT_SYMBOLS),
            # The excerpts' notes count the leads from 1, and the full records' from 0.
            "episodes": episodes(notes, length, first_lead=int(self.excerpts)),
        }


if __name__ == "__main__":
    EuropeanSTT.main(
        paper_segments={"action": "store_true", "help": "the paper's 2,560 segments of 40 s"},
        excerpts={"action": "store_true", "help": "use the QT Database's excerpts instead"},
        **OPTIONS,
    )
