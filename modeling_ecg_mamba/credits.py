"""The public databases, with the credit that their licences ask for."""

from typing import NamedTuple

LICENCES = {"cc-by-4.0": "CC BY 4.0", "odc-by": "ODC-By", "odbl": "ODbL"}


class Database(NamedTuple):
    title: str
    authors: str
    licence: str  # the Hub's name for it
    slug: str  # PhysioNet's
    version: str

    @property
    def url(self) -> str:
        return f"https://physionet.org/content/{self.slug}/{self.version}/"

    @property
    def credit(self) -> str:
        link = f"[{self.title}]({self.url})"
        return f"{link} {self.version}, by {self.authors}; {LICENCES[self.licence]}."


DATABASES = {
    "ptb-xl": Database("PTB-XL", "Wagner, Strodthoff and others", "cc-by-4.0", "ptb-xl", "1.0.3"),
    "european-st-t": Database(
        "European ST-T Database", "Taddei, Distante and others", "odc-by", "edb", "1.0.0"
    ),
    "incart": Database(
        "St Petersburg INCART 12-lead Arrhythmia Database",
        "the St Petersburg Institute of Cardiological Technics",
        "odc-by",
        "incartdb",
        "1.0.0",
    ),
    "mimic-iv-ecg": Database(
        "MIMIC-IV-ECG", "Gow, Pollard and others", "odbl", "mimic-iv-ecg", "1.0"
    ),
    "qt": Database("QT Database", "Laguna, Mark and others", "odc-by", "qtdb", "1.0.0"),
    "nstdb": Database(
        "MIT-BIH Noise Stress Test Database", "Moody, Muldrow and Mark", "odc-by", "nstdb", "1.0.0"
    ),
}
