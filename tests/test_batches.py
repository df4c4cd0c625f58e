"""Long records and whole folders, from disk to disk."""

import errno
import os
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import wfdb

import ecg_mamba
from ecg_mamba.files import denoising
from modeling_ecg_mamba import reading, sources


@pytest.fixture
def folder(noisy, tmp_path):
    record = noisy | {"leads": ["II"]}
    for i, name in enumerate(["a.hea", "a.edf", "below/a.hea", "b.csv"]):
        ecg_mamba.write(
            record | {"signal": noisy["signal"][:, 900 * i :][:, :1800]}, tmp_path / "in" / name
        )
    (tmp_path / "in/bad.edf").write_text("no EDF")
    (tmp_path / "in/LICENSE.txt").write_text("no record")
    return tmp_path / "in"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


def holter(noisy, path, repeats, rate=360.0):
    signal = np.tile(noisy["signal"], (2, repeats))
    signal[1] = signal[1, ::-1]
    signal[0, 20_000:26_000] = np.nan
    signal[1, 30_000:45_000] += np.random.default_rng(0).normal(0, 3, 15_000)
    return ecg_mamba.write({"signal": signal, "sampling_rate": rate, "leads": ["II", "V1"]}, path)


@pytest.mark.parametrize(
    ("model", "name", "rate"),
    [("denoiser", "r.hea", 360), ("denoiser", "r.edf", 257.3), ("dr-net-mamba", "r.csv", 500)],
)
def test_a_record_in_parts_equals_the_whole_in_memory(
    noisy, tmp_path, monkeypatch, model, name, rate
):
    monkeypatch.setattr(denoising, "PART_SAMPLES", 1)
    denoiser, path = (
        ecg_mamba.pipeline("ecg-denoising", model),
        holter(noisy, tmp_path / name, 6, rate),
    )
    (written,) = ecg_mamba.denoise_files(
        path, tmp_path / "out", model=denoiser, format="wfdb"
    ).written
    expected = denoiser(path)
    np.testing.assert_allclose(ecg_mamba.read(written)["signal"], expected["signal"], atol=6e-4)
    if model == "denoiser":
        marks = wfdb.read_annotations(written.with_suffix(""), annotator="quality")
        edges = np.flatnonzero(np.diff(expected["beyond_repair"][1], prepend=False, append=False))
        assert (
            len(edges)
            and (marks.sample[marks.chan == 1] + [0, 1] * (len(edges) // 2) == edges).all()
        )


def test_memory_does_not_grow_with_the_length(denoiser, noisy, tmp_path, monkeypatch):
    monkeypatch.setattr(denoising, "PART_SAMPLES", 2**17)
    peaks = []
    for module in (sources, reading):
        monkeypatch.setattr(module, "BLOCK_SAMPLES", 2**16)
    for repeats in (50, 100):
        path = holter(noisy, tmp_path / f"r{repeats}", repeats)
        tracemalloc.start()
        assert ecg_mamba.denoise_files(path, tmp_path / "out", model=denoiser).written
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_a_long_file_scores_as_it_does_in_memory(noisy, tmp_path):
    path, classifier = (
        holter(noisy, tmp_path / "r.edf", 66),
        ecg_mamba.pipeline("ecg-classification"),
    )
    table = ecg_mamba.classify_files(path, model=classifier).table
    expected = classifier(ecg_mamba.read(path), segment_seconds=10)
    assert len(table) == 1 + len(expected["segments"]) == 199
    for each in expected["segments"][-1]["scores"]:
        assert table[each["label"]].iloc[-1] == pytest.approx(each["score"], abs=1e-6)


def test_a_folder_goes_on_past_a_bad_file_and_a_second_run_skips(denoiser, folder, noisy):
    out = folder / "out"  # whose files must not become inputs
    first = ecg_mamba.denoise_files(folder, out, model=denoiser)
    assert (len(first.written), [*first.failed]) == (4, [str(folder / "bad.edf")])
    assert out / "below/a.hea" in first.written
    starts = {ecg_mamba.read(path)["signal"][0, 900] for path in first.written}
    assert len(starts) == 4
    second = ecg_mamba.denoise_files(folder, out, model=denoiser)
    assert (second.written, len(second.skipped), len(second.failed)) == ([], 4, 1)
    (folder / "b.csv").unlink()
    ecg_mamba.write(noisy, folder / "b.csv")
    (out / "below/a.dat").unlink()
    third = ecg_mamba.denoise_files(folder, out, model=denoiser)
    assert third.written == [out / "b.csv", out / "below/a.hea"]


def test_denoised_files_can_be_scored_in_their_own_folder_twice(denoiser, folder, tmp_path):
    ecg_mamba.denoise_files(folder / "b.csv", out := tmp_path / "out", model=denoiser)
    for output in (out, out, None):
        report = ecg_mamba.classify_files(out, output, leads=["II"])
        assert (len(report.table), report.failed) == (1, {})


def test_another_format_joins_a_result_and_another_model_replaces_it(denoiser, folder, tmp_path):
    for options in ({"plot": "png"}, {"format": "edf"}, {"model": "dr-net-mamba"}):
        report = ecg_mamba.denoise_files(
            folder / "a.hea", tmp_path, **{"model": denoiser} | options
        )
        assert report.written
    assert sorted(each.suffix for each in tmp_path.glob("a.*")) == [".dat", ".edf", ".hea", ".png"]


def test_inputs_of_one_name_do_not_collide_across_runs(denoiser, folder, tmp_path):
    paths = [folder / "a.hea", folder / "below/a.hea"]
    (first,), (second,) = (
        ecg_mamba.denoise_files(each, tmp_path / "out", model=denoiser).written for each in paths
    )
    assert first.name == "a.hea" != second.name
    assert len(ecg_mamba.denoise_files(paths[::-1], tmp_path / "out", model=denoiser).skipped) == 2
    for path, written in zip(paths, (first, second), strict=True):
        np.testing.assert_allclose(
            ecg_mamba.read(written)["signal"], denoiser(path)["signal"], atol=1e-3
        )


def test_no_input_no_other_file_and_no_edited_result_is_overwritten(denoiser, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    ecg_mamba.denoise_files(folder / "a.hea", tmp_path / "edited", model=denoiser)
    with (tmp_path / "edited/a.hea").open("a") as header:
        header.write("# my note\n")
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/a.dat").write_text("mine")
    before = contents(tmp_path)
    for name in ("in", "link", "in/below", "edited", "taken"):
        assert ecg_mamba.denoise_files(folder / "a.hea", tmp_path / name, model=denoiser).failed
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_nothing(denoiser, folder, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(wfdb, "write_annotations", full)
    report = ecg_mamba.denoise_files(folder / "a.hea", tmp_path / "out", model=denoiser)
    assert "No space" in str(*report.failed.values()) and not any((tmp_path / "out").iterdir())


def test_a_kill_while_writing_leaves_no_record_and_the_next_run_cleans_up(
    denoiser, folder, tmp_path
):
    script = f"""import os, sys, wfdb, ecg_mamba
wfdb.write_annotations = lambda *_: os.kill(os.getpid(), {signal.SIGKILL})
ecg_mamba.denoise_files(*sys.argv[1:])"""
    arguments = [folder / "a.hea", out := tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == -signal.SIGKILL
    assert {file.suffix for file in out.rglob("*")} == {"", ".partial"}
    ecg_mamba.denoise_files(*arguments, model=denoiser)
    assert sorted(os.listdir(out)) == [".ecg-mamba.db", "a.dat", "a.hea", "a.quality"]


def test_a_table_of_scores_resumes_grows_and_is_never_lost(folder, noisy, tmp_path):
    table, model = tmp_path / "scores.parquet", ecg_mamba.pipeline("ecg-classification")
    first = ecg_mamba.classify_files(folder, table, model=model)
    assert (len(first.table), len(first.failed)) == (4, 1)
    extra = ecg_mamba.write(noisy | {"leads": ["I"]}, tmp_path / "extra.edf")
    second = ecg_mamba.classify_files([folder / "b.csv", extra], table, model=model)
    assert second.skipped == [str(folder / "b.csv")]
    pd.testing.assert_frame_equal(pd.read_parquet(table)[:4], first.table)
    assert pd.read_parquet(table).record[4] == str(extra)
    with pytest.raises(FileExistsError, match="other segments"):
        ecg_mamba.classify_files(folder, table, model=model, segment_seconds=2)
    table.unlink()
    assert len(ecg_mamba.classify_files(extra, table, model=model).table) == 1


@pytest.mark.parametrize("format", ["png", "svg", "pdf"])
def test_a_holter_gets_both_pictures_without_its_name(denoiser, noisy, tmp_path, format):
    path = holter(noisy, tmp_path / "Jane Roe", 5)
    _, *pictures = ecg_mamba.denoise_files(
        path, tmp_path / "out", model=denoiser, plot=format, plot_start=80
    ).written
    assert [each.name for each in pictures] == [f"Jane Roe.{format}", f"Jane Roe.overview.{format}"]
    paper, overview = (each.read_bytes() for each in pictures)
    assert format.encode() in paper[:400].lower() and b"Jane" not in paper + overview
    if format == "svg":
        assert b"shaded: beyond repair" in paper and b"NORM" in overview


def test_twelve_leads_are_laid_out_three_by_four_at_true_scale(clean, tmp_path):
    names = ["i", "ii", "iii", "avr", "avl", "avf", *(f"v{i}" for i in range(1, 7))]
    record = clean | {"signal": np.tile(clean["signal"], (12, 1)), "leads": names}
    text = ecg_mamba.plot(record, tmp_path / "r.svg").read_text()
    labels = [line.strip()[5:-4] for line in text.splitlines() if "<!--" in line]
    assert labels[:13] == [
        "I",
        "aVR",
        "V1",
        "V4",
        "II",
        "aVL",
        "V2",
        "V5",
        "III",
        "aVF",
        "V3",
        "V6",
        "II",
    ]
    assert f'width="{265 / 25.4 * 72:.3f}' in text  # 250 mm and the margins


def test_a_record_that_the_model_fails_on_costs_the_others_nothing(noisy, tmp_path, monkeypatch):
    for seconds in (3, 4, 5):
        record = noisy | {"signal": noisy["signal"][:, : 360 * seconds], "leads": ["II"]}
        ecg_mamba.write(record, tmp_path / f"{seconds}.hea")
    classifier = ecg_mamba.pipeline("ecg-classification")
    expected, sums = ecg_mamba.classify_files(tmp_path, model=classifier).table, classifier._sums

    def failing(leads, *more):
        if leads[0].signal.shape[1] == 400:
            raise MemoryError
        return sums(leads, *more)

    monkeypatch.setattr(classifier, "_sums", failing)
    report = ecg_mamba.classify_files(tmp_path, model=classifier)
    assert list(report.failed) == [str(tmp_path / "4.hea")]
    pd.testing.assert_frame_equal(report.table, expected.drop(1).reset_index(drop=True))
