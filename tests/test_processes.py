"""Two processes on loopback, started by `accelerate launch`."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from every_model import ENCODER, UNET

import ecg_mamba
from ecg_mamba.cli import main

# The commands run in turn in one launch, which is slow to start. Each process notes its work.
SCRIPT = """
import json, os, sys, zlib
import ecg_mamba
from ecg_mamba.cli import main
from ecg_mamba.training import run, trainer
from modeling_ecg_mamba import modeling_masked_signal as masking

log = {"batches": [], "masks": [], "saved": [], "status": []}

def spy(owner, name, key, describe):
    original = getattr(owner, name)
    def wrapper(*arguments):
        result = original(*arguments)
        log[key].append(describe(arguments, result))
        return result
    setattr(owner, name, wrapper)

digest = lambda tensor: zlib.crc32(tensor.numpy().tobytes())
spy(trainer.ECGTrainer, "training_step", "batches", lambda a, _: digest(a[2]["input_values"]))
spy(masking, "random_blocks", "masks", lambda _, mask: digest(mask))
spy(run, "_save", "saved", lambda a, _: str(a[2]))
for command in json.loads(sys.argv[1]):
    log["status"].append(main(command))
json.dump(log, open(f"log-{os.environ['RANK']}.json", "w"))
"""


def recipes():
    training = {"max_steps": 3, "per_device_train_batch_size": 2, "bf16": False}
    data = {"dataset": "folder", "seconds": 2, "validation_examples": 4}
    encoder = {"model": {"model_type": "ecg_encoder", **ENCODER}, "training": training}
    stages = [
        {"model_type": "ecg_unet", **UNET},
        {"model_type": "ecg_lead_specific", "leads": ["II", "V1"]},
    ]
    labelled = data | {"labels": {"odd": ["classes/odd"]}}
    return {
        "denoising": {
            "data": data | {"noise_source": "synthetic"},
            "feature_extractor": {"scale": "iqr"},
            "stages": [{"model": model, "training": training} for model in stages],
        },
        "masked-signal": {"data": data, "stages": [encoder]},
        "beat-codes": {"data": data, "stages": [encoder]},
        "classification": {"data": labelled, "stages": [encoder | {"optimizer": "soap"}]},
        "probe": {"data": labelled, "start_from": "beat-codes/model"},
    }


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    folder, rng, table = tmp_path_factory.mktemp("launch"), np.random.default_rng(0), []
    leads = ecg_mamba.EncoderConfig().leads
    for i in range(37):
        signal = rng.normal(0, 0.1, (12, 300)) * np.arange(1, 13)[:, None]
        ecg_mamba.write(
            {"signal": signal, "sampling_rate": 100, "leads": leads}, folder / f"in/{i}"
        )
        table.append(f"{i},{i % 2},{'train' if i < 33 else 'validation'}")
    (folder / "in/labels.csv").write_text("\n".join(["record,odd,split", *table]))
    commands = []
    for task, recipe in recipes().items():
        (folder / f"{task}.yaml").write_text(yaml.safe_dump(recipe | {"task": task}))
        commands.append(["train", f"{task}.yaml", "--data-dir", "in", "-o", task])
    commands.append(["classify", "in", "-o", "scores.csv", "--device", "cpu"])
    commands.append(["denoise", "in/1", "in/2", "absent", "-o", "clean", "--device", "cpu"])
    (folder / "script.py").write_text(SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    run = subprocess.run(
        [sys.executable, "-m", "accelerate.commands.launch", *launch.split(), "script.py"]
        + [json.dumps(commands)],
        cwd=folder,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert run.returncode == 0, run.stderr[-5000:]
    return folder, [json.loads((folder / f"log-{rank}.json").read_text()) for rank in (0, 1)], run


def test_every_task_trains_on_different_data_and_one_process_writes(launched):
    folder, (first, second), run = launched
    assert first["status"] == second["status"] == [0] * 6 + [1], run.stderr[-3000:]
    assert len(first["batches"]) == 18 and not {*first["batches"]} & {*second["batches"]}
    assert not {*first["masks"]} & {*second["masks"]}
    assert first["saved"] == [f"{task}/model" for task in recipes()] and not second["saved"]


def test_the_lead_specific_recipe_gives_each_lead_its_own_network_and_scale(launched):
    denoiser = ecg_mamba.pipeline("ecg-denoising", launched[0] / "denoising/model")
    one, two = denoiser.model.members
    assert not torch.equal(one.head.weight, two.head.weight)
    assert np.divide(*denoiser.feature_extractor.scale) == pytest.approx(2 / 7, rel=0.2)
    assert "snr V1" in denoiser.model.card


def test_shared_out_inference_equals_that_of_one_process(launched, monkeypatch):
    monkeypatch.chdir(launched[0])
    assert main(["classify", "in", "-o", "alone.csv"]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("scores.csv"), pd.read_csv("alone.csv"), atol=1e-4)
    assert {"1.dat", "1.hea", "2.dat", "2.hea"} < set(os.listdir("clean"))
    assert launched[2].stdout.count("clean/1.hea") == launched[2].stdout.count("scores.csv") == 1
