"""What a channel's name says: whether it is ECG, and which standard lead."""

import functools
import re
from collections.abc import Sequence

STANDARD_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
INDEPENDENT_LEADS = ("I", "II", *STANDARD_LEADS[6:])
# Einthoven's and Goldberger's relations: the weights of I and II.
DERIVED_LEADS = {"III": (-1.0, 1.0), "aVR": (-0.5, -0.5), "aVL": (1.0, -0.5), "aVF": (-0.5, 1.0)}

_UNNAMED = "This model needs to know which leads it gets: pass leads=, such as II."
_ALIASES = {name.upper(): name for name in STANDARD_LEADS} | {
    **{f"ML{name}": name for name in STANDARD_LEADS[:3]},
    **{f"D{i + 1}": name for i, name in enumerate(STANDARD_LEADS[:3])},
    "MCL1": "V1",
}
_ECG = re.compile(
    r".*(?<![A-Z])E[CK]G.*|LEAD.*|(MOD\.? ?)?"
    r"((ML|D)?I{1,3}|-?AV[RLF]|M?V\d?R?|V\d-V\d|V[XYZ]|MCL\d?|(CM|CC|CS|ML|D)\d|A-?[SI]|E-?S)"
)
_EEG_SITE = r"(FP|AF|FC|CP|PO|[FCPOT])(Z|\d{1,2})"
_OTHER = re.compile(
    r".*(EEG|EOG|EMG|EDA|GSR|PPG|PCG|SCG|BCG|RESP|PLETH|PRESS|FLOW|S[PA]O2|CO2|TEMP|SNOR|ACC|GYR"
    r"|THOR|ABD|CHIN|PULSE|MARKER|STATUS|TRIG).*"
    r"|(N?I?BP|ABP|ART|AOBP|CVP|ICP|PAP|PAWP|LAP|RAP|UAP|UVP|HR|RR|SV|LOC|ROC|LEG)(?![A-Z]).*"
    rf"|{_EEG_SITE}([-_ ].*)?"
)


def standard_lead(name: str) -> str | None:
    """The standard lead that a name stands for, such as "II" for "MLII", or else None."""
    return _ALIASES.get(name.strip().upper().removeprefix("LEAD").strip(" _"))


def match_leads(names: Sequence[str] | None, wanted: Sequence[str]) -> dict[int, int]:
    """For each of a model's `wanted` leads that a record has, by position: the record's row."""
    if names is None:
        raise ValueError(_UNNAMED)
    rows, keys = {}, [_lead_key(name) for name in names]
    for position, lead in enumerate(wanted):
        key = _lead_key(lead)
        found = [row for row, each in enumerate(keys) if each == key]
        exact = [row for row in found if names[row].strip().upper() == lead.upper()]
        if len(found := exact or found) > 1:
            raise ValueError(f"More than one of the leads {list(names)} stands for {lead}.")
        if found:
            rows[position] = found[0]
    if not rows:
        raise ValueError(
            f"The model knows none of the leads {list(names)}. It takes {', '.join(wanted)}. "
            "If you know which they are, pass leads= to name them."
        )
    return rows


def lead_positions(names: Sequence[str] | None, wanted: Sequence[str]) -> list[int]:
    """Where each of a record's leads stands among a model's `wanted` ones."""
    if names is None:
        raise ValueError(_UNNAMED)
    keys = [_lead_key(lead) for lead in wanted]
    if unknown := [name for name in names if _lead_key(name) not in keys]:
        raise ValueError(f"The model has no network for {unknown}. It takes {', '.join(wanted)}.")
    return [keys.index(_lead_key(name)) for name in names]


@functools.lru_cache(maxsize=256)
def _lead_key(name: str) -> str:
    return standard_lead(name) or name.strip().upper()


def ecg_channels(
    names: Sequence[str], in_volts: Sequence[bool], unitless: Sequence[bool]
) -> list[int]:
    """The indices of a file's ECG channels.

    A channel whose name says nothing, such as "ch1", counts only in a file with no sign of any
    other kind of signal. If it has no unit either, none of the others may be named as ECG.
    """
    upper = [name.strip().upper() for name in names]
    other = [bool(_OTHER.fullmatch(name)) for name in upper]
    named = [i for i, name in enumerate(upper) if _ECG.fullmatch(name) and not other[i]]
    possible = [in_volts[i] or (i in named if named else unitless[i]) for i in range(len(names))]
    return named if any(other) or not all(possible) else list(range(len(names)))
