"""Tables of samples, as devices and spreadsheets save them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecg_mamba

SIGNAL = np.random.default_rng(0).normal(0, 0.4, (2, 400)).round(3)


def read(text, encoding="utf-8", **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "r.csv").write_bytes(text.encode(encoding))
        return ecg_mamba.read(Path(folder, "r.csv"), **options)


def lines(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@settings(max_examples=80)
@given(
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    titles=st.lists(st.sampled_from(["Holter export", "Visit 2", "", "Ward 7"]), max_size=3),
    case=st.sampled_from([str, str.upper, str.lower]),
    quote=st.sampled_from(["", '"']),
    empty_rows=st.lists(st.integers(0, 401), max_size=4),
    padding=st.integers(0, 2),
    rate=st.sampled_from([128, 250, 360, 1000]),
)
def test_a_table_as_a_spreadsheet_saves_it_reads_like_a_clean_one(
    marks, ending, encoding, titles, case, quote, empty_rows, padding, rate
):
    rows = [
        [f"{i / rate:.6f}", f"{1000 * a:.1f}", f"{b}", "60"] for i, (a, b) in enumerate(SIGNAL.T)
    ]
    rows = [[cell.replace(".", marks[1]) for cell in row] for row in rows]
    rows.insert(0, [case("Time (s)"), case("II") + " [µV]", case("V1 (mV)"), case("HR")])
    for at in empty_rows:
        rows.insert(at, [""] * 4)
    rows = [[title, "", "", ""] for title in titles] + rows
    cells = ([f"{quote}{cell}{quote}" for cell in row] + [""] * padding for row in rows)
    cells = ([""] * (padding // 2) + row for row in cells)
    record = read(ending.join(map(marks[0].join, cells)), encoding)
    assert (record["leads"], record["sampling_rate"]) == ([case("II"), case("V1")], rate)
    np.testing.assert_allclose(record["signal"], SIGNAL, atol=1e-6)


@given(
    gaps=st.lists(st.tuples(st.integers(5, 380), st.integers(1, 12)), max_size=4),
    rate=st.sampled_from([130, 250, 513.625]),
    form=st.sampled_from(["ns", "ms", "iso", "clock"]),
)
def test_a_gap_in_the_times_becomes_missing_samples(gaps, rate, form):
    expected, seconds = SIGNAL[0].copy(), np.arange(400) / rate
    for start, size in gaps:
        expected[start : start + size] = np.nan
    moments = pd.Timestamp("2024-05-05 23:59:59.5") + pd.to_timedelta(seconds, "s")
    title, times = {
        "ns": ("time", moments.as_unit("ns").astype("int64")),
        "ms": ("timestamp [ms]", (1000 * seconds).round(3)),
        "iso": ("Phone timestamp", moments.strftime("%Y-%m-%dT%H:%M:%S.%f")),
        "clock": ("Zeit", moments.strftime("%d.%m.%Y %H:%M:%S.%f")),
    }[form]
    kept = ~np.isnan(expected)
    record = read(
        f"{title},ecg,rr\n" + lines(times[kept], expected[kept], [""] * kept.sum()), units="mV"
    )
    assert record["sampling_rate"] == pytest.approx(rate, rel=1e-5)
    np.testing.assert_allclose(record["signal"], expected[None], atol=1e-6)


@pytest.mark.parametrize("form", ["{}", '"{}"'])
@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.parametrize("separator", [",", ";"])
def test_an_apple_watch_export_gives_its_rate_unit_and_lead(separator, decimal, form):
    rate, *values = (
        form.format(each.replace(".", decimal))
        for each in ["513.625 hertz", *(f"{1000 * x:.3f}" for x in SIGNAL[0])]
    )
    head = f'Name|A B\nDevice|"Watch6,2"\nSample Rate|{rate}\n\n\nLead|Lead I\nUnit|µV\n\n'
    record = read(head.replace("|", separator) + lines(values))
    assert (record["sampling_rate"], record["leads"]) == (513.625, ["Lead I"])
    np.testing.assert_allclose(record["signal"], SIGNAL[:1], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (lines(*SIGNAL), {"sampling_rate": 360, "units": "mV"}),
        (lines(*SIGNAL, separator="  "), {"sampling_rate": 360, "units": "mV"}),
        (pd.DataFrame(SIGNAL.T).to_csv(), {"sampling_rate": 360, "units": "mV"}),
        (
            "sample,II,V1,label\n" + lines(range(400), *SIGNAL, [1] * 400),
            {"sampling_rate": 360, "units": "mV"},
        ),
        (
            "'Elapsed time','II','V1'\n'seconds','mV','mV'\n"
            + lines((np.arange(400) / 360).round(3), *SIGNAL),
            {},
        ),
        ("# Sampling rate: 360 Hz\n# II_mV V1_mV\n" + lines(*SIGNAL, separator=" "), {}),
        ("time (min),II (mV),V1 (mV)\n" + lines(np.arange(400) / 360 / 60, *SIGNAL), {}),
        ("fs=0.36 kHz\nsample_rate,II (mV),V1 (mV)\n" + lines([360] * 400, *SIGNAL), {}),
    ],
    ids=["bare", "spaces", "pandas", "counted", "physionet", "numpy", "minutes", "kilohertz"],
)
def test_other_layouts(text, options):
    record = read(text, **options)
    assert record["sampling_rate"] == 360
    np.testing.assert_allclose(record["signal"], SIGNAL, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("II (mV)\n" + lines(SIGNAL[0]), "pass sampling_rate="),
        ("time,II (mV)\n" + lines(range(400), SIGNAL[0]), "pass sampling_rate="),
        ("time (ms),II\n" + lines(range(400), SIGNAL[0]), "pass units="),
        ("time (ms),II (mV)\n" + lines([*range(399), 5], SIGNAL[0]), "backwards in line 401"),
        (
            "time (ms),II (mV)\n" + lines(range(400), [1, 2, "oops", *SIGNAL[0, 3:]]),
            "Line 4 has 'oops'",
        ),
        ("time (ms),pleth (mV)\n" + lines(range(400), SIGNAL[0]), "no ECG channel"),
        ("time (ms),II (mV)\n" + lines([*range(399), 1e13], SIGNAL[0]), "limit is 60"),
        ("Rate,250\ntime (ms),II (mV)\n" + lines(range(400), SIGNAL[0]), "1000 Hz, not at 250"),
        ("II (uV);V1 (uV)\n980;1,020\n1,100;990\n", "decimals or thousands"),
        ("time (s),II (mV)\n0.000,#VALUE!\n0.004,0.1\n0.008,0.2\n", "Line 2 has '#VALUE!'"),
        ("time (s),II\n0.000,0.1 mV\n0.004,0.1 mV\n", "Line 2 has '0.1 mV'"),
        ("512,498\n530,501\n", "one number or two"),
        ("Dear all,\nplease find attached\n", "no rows of numbers"),
        ("", "no rows of numbers"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_missing_or_ambiguous_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_decimal_commas_that_start_late_are_no_thousands():
    record = read("II (mV);V1 (mV)\n" + "0;0\n" * 700 + "1,125;0,5\n", sampling_rate=360)
    assert record["signal"][:, -1].tolist() == [1.125, 0.5]


def test_a_lead_name_stays_text_in_a_spreadsheet(clean, tmp_path):
    path = ecg_mamba.write(clean | {"leads": ["=cmd()"]}, tmp_path / "r.csv")
    assert path.read_text().splitlines()[0] == "time (s),'=cmd() (mV)"
