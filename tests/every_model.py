"""A small instance of each model class, and rows that it can train on."""

import numpy as np
import torch

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record

UNET = {"channels": [4, 4, 8, 8], "kernel_sizes": [5, 3, 3, 3]}
UNET_MAMBA = UNET | {"model_type": "ecg_unet_mamba", "d_state": 4, "num_mamba_blocks": 1}
ENCODER = {"sampling_rate": 100, "hidden_size": 16, "num_hidden_layers": 2, "d_state": 4}
ENCODER |= {"residual": True, "bidirectional": True, "mark_missing": True, "output_size": 24}
CONFIGS = {
    ecg_mamba.GuidedDenoiserModel: {"widths": [8, 8, 16], "d_state": 4, "erasure_weight": 1.0},
    ecg_mamba.UNetModel: UNET,
    ecg_mamba.UNetMambaModel: UNET_MAMBA,
    ecg_mamba.DRNetModel: {"stage1": UNET_MAMBA, "width": 16, "gate_reduction": 1}
    | {"kernel_sizes": [3], "blocks_per_branch": 1},
    ecg_mamba.LeadSpecificModel: {"member": UNET_MAMBA, "leads": ["II", "V1"]},
    ecg_mamba.BeatDenoiserModel: {"widths": [8, 16], "layout": ["c/c", "fb"], "d_state": 4},
    ecg_mamba.IMUNetModel: UNET | {"channels": [8, 8, 8, 16], "gate_reduction": 1},
    ecg_mamba.DAEModel: {"channels": [4, 4], "kernel_size": 4},
    ecg_mamba.DRNNModel: {"width": 8},
    ecg_mamba.MECGEModel: {
        "width": 16,
        "expand": 1,
        "dense_layers": 1,
        "num_blocks": 1,
        "d_state": 2,
    },
    ecg_mamba.ConvNetForSequenceClassification: {"width": 16, "window_seconds": 1},
    ecg_mamba.EncoderModel: ENCODER,
    ecg_mamba.EncoderForMaskedSignalModeling: ENCODER,
    ecg_mamba.EncoderForSequenceClassification: ENCODER,
}


def build(model_class, **fields):
    """With every weight and statistic off its start, so that none can be lost unseen."""
    torch.manual_seed(0)
    model = model_class(model_class.config_class.from_dict(CONFIGS[model_class] | fields))
    with torch.no_grad():
        for values in model.state_dict().values():
            if values.is_floating_point():
                values += 0.05 * torch.randn_like(values)
    return model.eval()


def rows(model):
    """Four records of different lengths, rates and leads. The first is the shortest."""
    shapes = [(["II"], 2, 250), (["V1", "II"], 3, 360), (["MLII"], 13, 128), (["V1"], 2.5, 500)]
    found, rng = [], np.random.default_rng(0)
    for i, (leads, seconds, rate) in enumerate(shapes):
        clean = np.tile(synthetic_record(i, seconds * rate / 360)["signal"], (len(leads), 1))
        noisy = clean + rng.normal(0, 0.1, clean.shape)
        labels = {
            "ecg-denoising": {"labels": clean.tolist()},
            "ecg-classification": {"labels": i % 2},
        }
        record = {"signal": noisy.tolist(), "sampling_rate": rate, "leads": leads}
        found.append(record | labels.get(model.task, {}))
    return found
