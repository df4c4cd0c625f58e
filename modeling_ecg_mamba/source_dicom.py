"""DICOM waveforms, through pydicom."""

import contextlib
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .sources import ArraySource, Channel, Mark, check_channel_count, library


def _code(item: Any, sequence: str, field: str) -> str | None:
    return next((code.get(field) for code in item.get(sequence) or []), None)


def _channel(definition: Any) -> Channel:
    name = _code(definition, "ChannelSourceSequence", "CodeMeaning") or ""
    calibrated = definition.get("ChannelSensitivity") is not None
    unit = _code(definition, "ChannelSensitivityUnitsSequence", "CodeValue") if calibrated else None
    return Channel(name, unit)


class DICOMSource(ArraySource):
    """The longest waveform that was recorded, and not derived as a median beat is."""

    def __init__(self, path: Path) -> None:
        pydicom = library("pydicom")
        errors = (pydicom.errors.InvalidDicomError, AttributeError, KeyError, TypeError, EOFError)
        try:
            with warnings.catch_warnings(action="ignore"):  # about fields that are not read
                self._load(pydicom, pydicom.dcmread(path))
        except errors as error:
            raise ValueError(f"The DICOM file is truncated or malformed: {error}") from error

    def _load(self, pydicom: Any, content: Any) -> None:
        if not (groups := content.get("WaveformSequence")):
            raise ValueError("The DICOM file holds no waveform. A picture of an ECG is not read.")
        ranks = [
            (each.get("WaveformOriginality") != "DERIVED", each.NumberOfWaveformSamples)
            for each in groups
        ]
        group = groups[index := ranks.index(max(ranks))]
        check_channel_count(count := group.NumberOfWaveformChannels)
        size = group.WaveformBitsAllocated // 8
        if count * group.NumberOfWaveformSamples * size > len(group.WaveformData):
            raise ValueError("The file is truncated: its header claims more samples than it has.")
        values = content.waveform_array(index).T
        if padding := group.get("WaveformPaddingValue"):
            counts = pydicom.waveforms.multiplex_array(content, index, as_raw=True).T
            values[counts == np.frombuffer(padding, counts.dtype, 1)] = np.nan
        channels = [_channel(each) for each in group.ChannelDefinitionSequence]
        channels = [
            each._replace(name=re.sub(r"^Lead | \(.*\)$", "", each.name)) for each in channels
        ]
        super().__init__(values, channels, rate := float(group.SamplingFrequency))
        with contextlib.suppress(ValueError):
            self.start = pydicom.valuerep.DT(content.get("AcquisitionDateTime") or "")
        self.found = []
        for note in content.get("WaveformAnnotationSequence") or []:
            if (note.get("ReferencedWaveformChannels") or [index + 1])[0] == index + 1:
                self.found += _marks(note, rate)

    def marks(self) -> list[Mark]:
        return sorted(self.found, key=lambda mark: mark.seconds)


def _marks(note: Any, rate: float) -> list[Mark]:
    parts = (
        note.get("UnformattedTextValue") or _code(note, "ConceptNameCodeSequence", "CodeMeaning"),
        note.get("NumericValue"),
        _code(note, "MeasurementUnitsCodeSequence", "CodeValue"),
    )
    text = " ".join(str(part) for part in parts if part is not None)
    if (samples := note.get("ReferencedSamplePositions")) is not None:
        seconds = (np.atleast_1d(samples) - 1) / rate
    else:
        seconds = np.atleast_1d(note.get("ReferencedTimeOffsets") or 0).astype(float)
    return [Mark(each, None, text) for each in seconds.tolist()]
