import atexit
import gc
import os
from pathlib import Path

import datasets
import pytest
import torch
from hypothesis import settings

if not torch.cuda.is_available():  # before transformers imports Triton
    os.environ["TRITON_INTERPRET"] = "1"

import ecg_mamba
from datasets_scripts.synthetic import synthetic_record
from ecg_mamba.noise import Noise
from ecg_mamba.targets import protocol_target

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the libraries
    atexit.register(gc.unfreeze)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def private_dataset_cache(tmp_path_factory):
    cache = tmp_path_factory.mktemp("datasets")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", cache)
        patch.setenv("HF_DATASETS_CACHE", str(cache))
        patch.setenv("ECG_MAMBA_PHYSIONET", "none://downloads-are-off")
        yield


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    if "ECG_MAMBA_DATA" not in os.environ:
        pytest.skip("ECG_MAMBA_DATA does not name a folder of PhysioNet databases")
    return Path(os.environ["ECG_MAMBA_DATA"]).expanduser()


@pytest.fixture(scope="session")
def denoiser():
    return ecg_mamba.pipeline("ecg-denoising", device="cpu")


@pytest.fixture
def clean():
    return protocol_target(synthetic_record(seed=1, seconds=30))


@pytest.fixture
def noisy(clean):
    return Noise.synthetic("test").add(clean, "medium", seed=1)
