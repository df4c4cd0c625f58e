"""Checks the CUDA paths against the CPU, and times them. It exits with 1 if a check fails.

`--rehearse` runs the same code on the CPU at tiny sizes, with Triton's interpreter.
"""

import argparse
import copy
import importlib.util
import os
import statistics
import sys
import tempfile
import time
import warnings

if "--rehearse" in sys.argv:  # before anything imports Triton
    os.environ["TRITON_INTERPRET"] = "1"
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "tests"))

import numpy as np
import torch
import transformers
from datasets import Dataset
from every_model import CONFIGS, build, rows

import ecg_mamba
from modeling_ecg_mamba import ops_cuda, ops_reference

TOLERANCES = {torch.float32: 1e-2, torch.bfloat16: 0.15}  # of the norm, with room for TF32
# batch, time, channels, states: the shipped models, DR-net-Mamba, and the paper's encoder
SHAPES = [(256, 1000, 128, 8), (1, 180_000, 128, 8), (1, 180, 192, 256), (32, 180, 192, 256)]
SHAPES += [(32, 2500, 1024, 16), (1, 450_000, 1024, 16)]
COMPILED = torch.compile(ops_reference.selective_scan)


def operands(shape, device, dtype):
    (batch, steps, channels, states), draw = shape, torch.Generator().manual_seed(0)
    u, delta, z, B, C = (
        torch.randn(batch, steps, n, generator=draw).to(device, dtype)
        for n in (channels, channels, channels, states, states)
    )
    A, D = -torch.arange(1.0, states + 1).repeat(channels, 1), torch.ones(channels)
    return [each.requires_grad_() for each in (u, delta - 3, A.to(device), B, C, D.to(device), z)]


def training_pass(scan, inputs):
    out = scan(*inputs, None)[0]
    return [out, *torch.autograd.grad(out, inputs, torch.ones_like(out))]


def seconds(call, device):
    times = []
    for _ in range(12 if device.type == "cuda" else 1):
        start = time.perf_counter()
        call()
        getattr(torch, device.type).synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def check(name, found, expected, dtype):
    pairs = zip(found, expected, strict=True)
    worst = np.max([((a.cpu() - b).norm() / b.norm()).item() for a, b in pairs])
    passed = worst < TOLERANCES[dtype]
    print(f"| {name} | {dtype} | {worst:.1e} | {'passed' if passed else 'FAILED'} |", flush=True)
    return passed


def trained_loss(model, device, dtype):
    """The loss after three steps of a stock Trainer."""
    collator = ecg_mamba.ECGCollator(model.get_feature_extractor())
    records = Dataset.from_list(rows(model))
    options = {"max_steps": 3, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    options |= {"use_cpu": device.type == "cpu", "bf16": dtype == torch.bfloat16}
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(folder, remove_unused_columns=False, **options)
        trainer = transformers.Trainer(copy.deepcopy(model), arguments, collator, records, records)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        return [torch.tensor(trainer.evaluate()["eval_loss"])]


@torch.no_grad()
def model_output(model, device, dtype):
    batch = ecg_mamba.ECGCollator(model.get_feature_extractor())(rows(model))
    if isinstance(model, ecg_mamba.EncoderForMaskedSignalModeling):
        batch["bool_masked_pos"] = batch["attention_mask"].cumsum(1) // 10 % 2
    with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
        out = model.to(device)(**{name: each.to(device) for name, each in batch.items()})
    return [next(out[name] for name in ("signal", "logits", "pooler_output") if name in out)]


def checks(scans, device, shapes):
    cpu = torch.device("cpu")
    print("| Against the CPU in float32 | In | Relative error | |\n|---|---|--:|---|")
    for dtype in TOLERANCES:
        for name, scan in scans.items():
            for shape in {(2, min(each[1], 300), *each[2:]) for each in shapes}:
                expected = training_pass(
                    ops_reference.selective_scan, operands(shape, cpu, torch.float32)
                )
                found = training_pass(scan, operands(shape, device, dtype))
                yield check(f"{name}, {shape}", found, expected, dtype)
        for kind in CONFIGS:
            both = [
                model_output(build(kind), *each) for each in ((device, dtype), (cpu, torch.float32))
            ]
            yield check(kind.__name__, *both, dtype)
        model = build(ecg_mamba.EncoderForSequenceClassification)
        both = [trained_loss(model, *each) for each in ((device, dtype), (cpu, torch.float32))]
        yield check("Trainer", *both, dtype)


def time_scans(scans, device, shapes):
    """mamba-ssm gets its own layout ready-made, so that no transposing counts against it."""
    peer = "mamba-ssm" if "mamba-ssm" in scans else "the compiled reference"
    print(f"\n| Scan | In | Pass | Triton, ms | {peer} | Speed-up |\n|---|---|---|--:|--:|--:|")
    for shape, dtype in ((shape, dtype) for shape in shapes for dtype in TOLERANCES):
        ours = operands(shape, device, dtype)
        theirs = [
            x.detach().mT.contiguous().mT.requires_grad_() if x.ndim == 3 else x for x in ours
        ]
        pairs = [(scans["Triton"], ours), (scans.get("mamba-ssm", compiled_reference), theirs)]
        for name, run in (
            ("forward", torch.no_grad()(lambda scan, inputs: scan(*inputs, None))),
            ("training", training_pass),
        ):
            if name == "training" and "mamba-ssm" not in scans and np.prod(shape) > 2**31:
                continue  # the reference would keep every state
            a, b = (1000 * seconds(lambda p=pair, run=run: run(*p), device) for pair in pairs)
            print(f"| {shape} | {dtype} | {name} | {a:.3g} | {b:.3g} | {b / a:.2f}x |", flush=True)


def compiled_reference(u, delta, A, B, C, D, z, state):
    """Compiled for 16 steps at a time, since compiling unrolls its loop."""
    outputs = []
    for u_, delta_, B_, C_, z_ in zip(*(x.split(16, 1) for x in (u, delta, B, C, z)), strict=True):
        out, state = COMPILED(u_, delta_, A, B_, C_, D, z_, state)
        outputs.append(out)
    return torch.cat(outputs, 1), state


@torch.no_grad()
def time_denoiser(device):
    model = transformers.AutoModel.from_pretrained(ecg_mamba.checkpoint("dr-net-mamba")).to(device)
    lead = torch.randn(1, 3600, device=device)
    print(f"\nDR-net-Mamba, one lead of 10 s: {1000 * seconds(lambda: model(lead), device):.2f} ms")


def measure_encoder(device, encoder_seconds):
    encoder = ecg_mamba.EncoderModel(ecg_mamba.EncoderConfig())
    embedder = ecg_mamba.pipeline("ecg-feature-extraction", encoder, device=device)
    signal = np.random.default_rng(0).normal(0, 0.3, (12, 257 * encoder_seconds))
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    embedder(signal, sampling_rate=257, leads=encoder.config.leads)
    peak = torch.cuda.max_memory_allocated() / 1e6 if device.type == "cuda" else float("nan")
    print(f"The paper's encoder, {encoder_seconds} s of 12 leads: {peak:.0f} MB, with its weights")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    rehearsal = parser.parse_args().rehearse
    if not rehearsal and not torch.cuda.is_available():
        parser.error("there is no CUDA device")
    device, shapes = (
        torch.device("cpu" if rehearsal else "cuda"),
        [(1, 20, 2, 2)] if rehearsal else SHAPES,
    )
    print("A rehearsal: its times mean nothing." if rehearsal else torch.cuda.get_device_name())
    scans = {"Triton": ops_cuda.triton_scan}
    if importlib.util.find_spec("mamba_ssm"):
        scans["mamba-ssm"] = ops_cuda.library_scan
    warnings.filterwarnings("error", ".* is left out")  # or the reference would hide the failure
    passed = all(list(checks(scans, device, shapes)))
    with torch.compiler.set_stance("force_eager" if rehearsal else "default"):
        time_scans(scans, device, shapes)
    time_denoiser(device)
    measure_encoder(device, 3 if rehearsal else 1800)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
