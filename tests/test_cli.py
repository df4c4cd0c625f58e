import re
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

import ecg_mamba
from ecg_mamba.cli import main


@pytest.fixture
def source(noisy, tmp_path):
    signal = noisy["signal"].reshape(2, -1).copy()
    signal[1, 100:200] = np.nan
    record = {"signal": signal, "sampling_rate": 360, "leads": ["MLII", r"ECG $\oops$"]}
    return ecg_mamba.write(record, tmp_path / "in/r")


def denoise(*arguments):
    return main(["denoise", *map(str, arguments)])


def test_the_demo_prints_a_gain_and_saves_a_plot(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    before, after = map(float, re.findall(r"(\S+) dB", capsys.readouterr().out))
    assert after > before + 12
    assert matplotlib.image.imread(tmp_path / "demo.png").std() > 0


def test_denoise_writes_the_pipelines_result_and_a_plot(denoiser, source, tmp_path):
    out = tmp_path / "out"
    assert denoise(source, "-o", out) == 0
    assert denoise(source, "-o", out, "--plot") == 0  # may replace its own result
    assert sorted(file.name for file in out.glob("r*")) == ["r.dat", "r.hea", "r.png", "r.quality"]
    found, expected = ecg_mamba.read(out / "r.hea"), denoiser(source)
    np.testing.assert_allclose(found.pop("signal"), expected["signal"], atol=1e-3)
    assert found.items() <= expected.items()


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".dat", lambda data: data[:1000], "truncated"),
        (".dat", None, "missing"),
        (".hea", None, "No such record"),
        (".hea", lambda text: text[:20], "truncated"),
        (".hea", lambda text: b"", "empty"),
        (".hea", lambda text: text.replace(b" 5400", b" 0", 1), "empty"),
        (
            ".hea",
            lambda text: text.replace(b" 360.0 5400", b"").replace(b" 360 5400", b""),
            "pass --sampling-rate",
        ),
    ],
)
def test_a_damaged_record_gets_one_line_and_no_output(
    source, tmp_path, capsys, suffix, damage, cause
):
    file = source.with_suffix(suffix)
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()
    assert denoise(source, "-o", tmp_path / "out", "--plot") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line.replace(str(tmp_path), "") and str(source) in line
    assert not (tmp_path / "out").exists()


def test_a_bad_record_does_not_stop_the_others(source, tmp_path):
    assert denoise(tmp_path / "absent.hea", source, "-o", tmp_path / "out") == 1
    assert (tmp_path / "out/r.hea").exists()


@pytest.mark.parametrize(
    "command", [["-m", "ecg_mamba"], [Path(sys.executable).with_name("ecg-mamba")]]
)
def test_help_imports_nothing_slow(command):
    arguments = [sys.executable, "-X", "importtime", *command, "denoise", "--help"]
    run = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "--plot" in run.stdout and "numpy" not in run.stderr


@pytest.mark.parametrize("arguments", [["denoise"], ["denoise", "r", "-o", "o", "--format", "xls"]])
def test_a_wrong_option_gets_one_line(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1
