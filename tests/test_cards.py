import runpy

import pytest

from ecg_mamba.registry import CHECKPOINTS

SHIPPED = [folder.name for folder in CHECKPOINTS.iterdir()]


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_card_is_the_one_that_its_weights_and_results_give(repository, name):
    card = runpy.run_path(str(repository / "model_cards/build.py"))["card"](name)
    for folder in (repository / "model_cards", CHECKPOINTS):
        assert (folder / name / "README.md").read_text("utf-8") == card


def test_all_weights_together_stay_under_15_mb():
    assert sum(file.stat().st_size for file in CHECKPOINTS.glob("*/*.safetensors")) < 15e6
