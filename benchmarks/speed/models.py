"""Each model's bare forward pass, on one 10 s input and on a batch of them."""

from functools import partial

import torch
from measuring import medians, of_the_limit, product, row, table
from transformers import AutoModel, AutoModelForSequenceClassification

import ecg_mamba
from pipelines import record

BATCH = 8


def models():
    for name in ("denoiser", "dr-net-mamba", "encoder"):
        yield f"`{name}`", AutoModel.from_pretrained(ecg_mamba.checkpoint(name))
    classifier = ecg_mamba.checkpoint("classifier")
    yield "`classifier`", AutoModelForSequenceClassification.from_pretrained(classifier)
    configs = {
        "The paper's encoder": ecg_mamba.EncoderConfig(),
        "UNet": ecg_mamba.UNetConfig(),
        "UNet-Mamba": ecg_mamba.UNetMambaConfig(),
        "IMUNet": ecg_mamba.IMUNetConfig(),
        "DAE": ecg_mamba.DAEConfig(),
        "DRNN": ecg_mamba.DRNNConfig(),
        "MECG-E": ecg_mamba.MECGEConfig(),
        "Inception1D": ecg_mamba.ConvNetConfig(architecture="inception"),
        "ResNet1D-Wang": ecg_mamba.ConvNetConfig(architecture="resnet-wang"),
    }
    for name, config in configs.items():
        yield name, AutoModel.from_config(config).eval()


@torch.no_grad()
def run(_):
    table("Models", "Model", "One input, ms", "Of the limit", f"{BATCH} inputs, ms", "Of the limit")
    for name, model in models():
        one = record(1 if model.task == "ecg-denoising" else 12, 10, 360)
        cells = []
        for count in (1, BATCH):
            call = partial(model, **model.get_feature_extractor()([one] * count))
            time, limit = medians(call, product)
            cells += [1000 * time, of_the_limit(model, call, time, limit)]
        row(name, *cells)
