"""Uploads the page as a Gradio Space, with this package's own code and weights."""

import importlib.metadata
import shutil
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi

PACKAGES = ("modeling_ecg_mamba", "datasets_scripts", "ecg_mamba")
SHIPPED = ("*.py", "checkpoints/*/*")
CARD = """---
title: ecg-mamba
sdk: gradio
sdk_version: 6.34.0
python_version: "3.11"
app_file: app.py
license: apache-2.0
---

Denoises an ECG, and scores it for six findings. It is research software, not a medical device.
"""
SCRIPT = """import os

from ecg_mamba.app.page import serve

serve(hosted="SPACE_ID" in os.environ)
"""


def write_space(folder: Path) -> None:
    site = Path(__file__).parents[2]
    for file in (
        each for name in PACKAGES for kind in SHIPPED for each in (site / name).rglob(kind)
    ):
        (target := folder / file.relative_to(site)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    needed = (
        each for each in importlib.metadata.requires("ecg-mamba") or [] if "extra" not in each
    )
    (folder / "requirements.txt").write_text("".join(f"{each}\n" for each in needed))
    (folder / "README.md").write_text(CARD)
    (folder / "app.py").write_text(SCRIPT)


def publish_space(repo_id: str, private: bool | None = None) -> Any:
    api, kind = HfApi(), "space"
    repo_id = api.create_repo(
        repo_id, private=private, repo_type=kind, space_sdk="gradio", exist_ok=True
    ).repo_id
    with tempfile.TemporaryDirectory() as folder:
        write_space(Path(folder))
        return api.upload_folder(repo_id=repo_id, folder_path=folder, repo_type=kind)
