"""The package as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

import ecg_mamba
from ecg_mamba.metrics import snr

PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture
def clone(repository, tmp_path):
    """A new repository that holds what git would commit from this one."""
    if not (repository / ".git").exists():
        pytest.skip("not a git checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    folder = tmp_path / "clone"
    for name in subprocess.check_output(listing, cwd=repository, text=True).split("\0"):
        if (repository / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(repository / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test", "--no-gpg-sign"]):
        subprocess.run([*git, *step], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_denoises_offline_with_nowhere_to_cache(route, clone, clean, noisy, tmp_path):
    site, source = tmp_path / "site", f"git+{clone.as_uri()}"
    if route == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, clone], check=True)
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "-t", site, source], check=True)
    # A file in each cache folder's place blocks writing even for root, unlike permissions.
    blocked = site / "modeling_ecg_mamba/__pycache__"
    blocked.touch()
    environment = {name: str(blocked) for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    environment |= {"PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1", "PATH": ""}
    header = ecg_mamba.write(noisy, tmp_path / "noisy")
    command = [sys.executable, "-v", site / "bin/ecg-mamba", "denoise", header, "-o", "out"]
    run = subprocess.run(
        command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr[-3000:]
    assert str(site / "modeling_ecg_mamba/mixer.py") in run.stderr  # not the checkout's
    assert snr(clean["signal"], ecg_mamba.read(tmp_path / "out/noisy")["signal"]) > 15
