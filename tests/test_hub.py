"""Pushing and loading, through the real Hub client and a server on loopback."""

import io
import json
import os
import pickle
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from every_model import CONFIGS, build, rows
from huggingface_hub import ModelCard
from servers import Hub, serve

import ecg_mamba
from ecg_mamba.publishing import load_model
from modeling_ecg_mamba import EndpointHandler

SHIPPED = ["denoiser", "dr-net-mamba", "encoder", "classifier"]
RECORD = rows(build(ecg_mamba.EncoderModel))[1]
# Imports that fail, as on a machine without them. The client reads its settings once, at import,
# so each side runs in a process of its own.
WITHOUT = "import sys; sys.modules.update(dict.fromkeys({}))\n"
PACKAGE = ["ecg_mamba", "modeling_ecg_mamba", "datasets_scripts"]


def python(code, hub, folder, without=()):
    settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_secret", "HF_HUB_DISABLE_XET": "1"}
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= settings | {"HF_HOME": str(folder / "home"), "NO_PROXY": "127.0.0.1"}
    command = [sys.executable, "-c", WITHOUT.format(list(without)) + code]
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-3000:]
    return run


def flat(result):
    if isinstance(result, dict):
        result = result["signal"]
    return np.ravel([each["score"] if isinstance(each, dict) else each for each in result])


def expected(model):
    return flat(ecg_mamba.pipeline(model.task, model, device="cpu")(RECORD))


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a-private-path")
    (folder / "record.json").write_text(json.dumps(RECORD))
    return folder


@pytest.fixture(scope="module")
def hub(work):
    """A Hub that holds every model class, the shipped models, and the result of a recipe."""
    for model_class in CONFIGS:
        build(model_class).save_pretrained(work / model_class.__name__)
        (work / model_class.__name__ / "patients.csv").write_text("secret")
    training = {"max_steps": 2, "per_device_train_batch_size": 2, "run_name": "secret"}
    data = {"dataset": "synthetic", "noise_source": "synthetic", "seconds": 2}
    data |= {"validation_examples": 2, "options": {"records": 2, "cache_dir": str(work / "data")}}
    recipe = {"data": data, "start_from": ecg_mamba.checkpoint("dr-net-mamba")}
    recipe |= {"stages": [{"training": training}], "push_to_hub": "me/recipe", "private": True}
    (work / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    code = f"""
import ecg_mamba
from ecg_mamba.cli import main
for name in {[each.__name__ for each in CONFIGS]}:
    assert main(["publish", {str(work)!r} + "/" + name, "me/" + name]) == 0
ecg_mamba.publish("dr-net-mamba", "me/dr-net-mamba")
ecg_mamba.publish("denoiser", "me/denoiser")
assert main(["app", "--publish", "me/space"]) == 0
ecg_mamba.pipeline("ecg-classification").push_to_hub("me/classifier")
model = ecg_mamba.EncoderModel.from_pretrained(ecg_mamba.checkpoint("encoder"))
model.save_pretrained("not-pushed")
model.save_pretrained("encoder", push_to_hub=True, repo_id="me/encoder")
assert main(["train", "recipe.yaml", "-o", {str(work / "run")!r}]) == 0
"""
    with serve(Hub, repos={}, blobs={}) as server:
        python(code, server, work)
        server.space = server.repos.pop("me/space")
        yield server


def test_a_repo_holds_all_that_it_needs_and_nothing_private(hub, work, repository):
    assert set(hub.repos) == {f"me/{each}" for each in [*SHIPPED, "recipe"]} | {
        f"me/{each.__name__}" for each in CONFIGS
    }
    needed = {"model.safetensors", "config.json", "preprocessor_config.json", "README.md"}
    for files in hub.repos.values():
        assert {name for name in files if not name.endswith(".py")} == needed | {"requirements.txt"}
        assert "handler.py" in files
        for private in ("secret", work.name, str(repository)):
            assert not any(private.encode() in content for content in files.values())
    created = [json.loads(body) for path, body in hub.requests if path.endswith("/create")]
    hidden = [each["name"] for each in created if each.get("visibility") or each.get("private")]
    assert hidden == ["recipe"]


def test_a_space_holds_the_page_the_weights_and_its_requirements(hub):
    assert {"app.py", "ecg_mamba/checkpoints/denoiser/model.safetensors"} <= hub.space.keys()
    assert b"sdk: gradio" in hub.space["README.md"] and b"edfio" in hub.space["requirements.txt"]
    assert not any("__pycache__" in name for name in hub.space)


def test_without_the_package_each_model_gives_the_same_output_on_the_fast_kernel(hub, work):
    # The kernels compile anew for each repo, so those of the other models are kept to the
    # reference, below.
    code = """
import json, pickle, torch, transformers
record, results = json.load(open("record.json")), {}
pipe = transformers.pipeline(model="me/classifier", trust_remote_code=True, device="cpu")
results["hub"] = pipe(record)
assert any(name.endswith(".kernels_cpu") for name in sys.modules)

model = transformers.AutoModelForSequenceClassification.from_pretrained(
    "me/classifier", trust_remote_code=True, num_labels=2, ignore_mismatched_sizes=True
)
extractor = transformers.AutoFeatureExtractor.from_pretrained(
    "me/classifier", trust_remote_code=True
)
model.encoder.requires_grad_(False)
model(**extractor(record | {"labels": 1})).loss.backward()
torch.optim.SGD(model.parameters(), 0.1).step()
model.push_to_hub("me/tuned")
results["tuned"] = type(pipe)(model, feature_extractor=extractor)(record)
pickle.dump(results, open("fast.pickle", "wb"))
"""
    python(code, hub, work, PACKAGE)
    fast = pickle.loads((work / "fast.pickle").read_bytes())
    np.testing.assert_allclose(flat(fast["hub"]), expected(load_model("classifier")), atol=1e-5)

    names = [each.__name__ for each in CONFIGS]
    code = f"""
import json, pickle, re, transformers
from huggingface_hub import ModelCard
record, results = json.load(open("record.json")), {{}}
load = lambda model: transformers.pipeline(model=model, trust_remote_code=True, device="cpu")
for name in {[*names, "tuned"]}:
    pipe = load("me/" + name)
    results[name] = [pipe(record)]
    if name in ("LeadSpecificModel", "EncoderModel", "tuned"):  # one of each task
        pipe.model.save_pretrained("again/" + name)
        results[name].append(load("again/" + name)(record))
for name in {[*SHIPPED, "recipe"]}:
    exec(re.search("```python(.*?)```", ModelCard.load("me/" + name).text, re.S)[1])
sys.path.insert(0, "again/tuned")
from handler import EndpointHandler
results["endpoint"] = json.loads(json.dumps(EndpointHandler("again/tuned")({{"inputs": record}})))
pickle.dump(results, open("plain.pickle", "wb"))
"""
    run = python(code, hub, work, [*PACKAGE, "numba", "llvmlite", "wfdb"])
    assert "slow on a CPU" in run.stderr
    plain = pickle.loads((work / "plain.pickle").read_bytes())
    wanted = {each.__name__: expected(build(each)) for each in CONFIGS}
    for name, values in (wanted | {"tuned": flat(fast["tuned"])}).items():
        for found in plain[name]:
            np.testing.assert_allclose(flat(found), values, atol=1e-4, err_msg=name)
    np.testing.assert_allclose(flat(plain["endpoint"]), flat(fast["tuned"]), atol=1e-4)
    card = ModelCard(hub.repos.pop("me/tuned")["README.md"].decode())
    assert card.data.eval_results is None and "AUROC" not in card.text and "PTB-XL" in card.text


def test_with_the_package_no_trust_flag_is_needed_and_no_remote_code_runs(hub, work):
    code = """
import json, ecg_mamba, transformers
record = json.load(open("record.json"))
shipped = ecg_mamba.pipeline("ecg-classification")(record)
assert ecg_mamba.pipeline("ecg-classification", "me/classifier")(record) == shipped
assert transformers.pipeline("ecg-classification", "me/classifier")(record) == shipped
assert transformers.pipeline(model="me/classifier")(record) == shipped
assert type(transformers.AutoModel.from_pretrained("me/encoder")) is ecg_mamba.EncoderModel
assert not any(name.startswith("transformers_modules.") for name in sys.modules)
"""
    python(code, hub, work)


def test_a_recipes_card_has_its_own_figures_and_its_parents_credit(hub, work):
    card = ModelCard(hub.repos["me/recipe"]["README.md"].decode())
    state = json.loads((work / "run/stage-1/trainer_state.json").read_text())
    (measured,) = (entry["eval_snr"] for entry in state["log_history"] if "eval_snr" in entry)
    figures = {each.metric_name: each.metric_value for each in card.data.eval_results}
    assert figures["snr"] == pytest.approx(measured, abs=1e-3) and "19.74" not in card.content
    for part in (
        "not a medical device",
        "max_steps: 2",
        "CC BY 4.0",
        "from dr-net-mamba",
        "Limits",
    ):
        assert part in card.text


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_card_stays_with_its_weights_and_no_others(name, tmp_path):
    model = load_model(name)
    exec(re.search("```python(.*?)```", model.card, re.S)[1], {})
    model.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results and card.data.license == "apache-2.0"
    assert not re.search(r"\]\((?!https:)", card.text)
    with torch.no_grad():
        next(model.parameters()).view(-1)[0] += 1e-3
    model.save_pretrained(tmp_path)
    changed = ModelCard.load(tmp_path / "README.md")
    assert changed.data.eval_results is None and "not a medical device" in changed.text
    assert all(str(each.metric_value) not in changed.text for each in card.data.eval_results)


def test_a_users_own_card_goes_with_its_weights_and_no_others(tmp_path):
    build(ecg_mamba.UNetModel).save_pretrained(tmp_path / "a")
    (tmp_path / "a/README.md").write_text("# Mine: 99 dB")
    model = load_model(tmp_path / "a")
    model.save_pretrained(tmp_path / "b")
    assert "99 dB" in (tmp_path / "b/README.md").read_text()
    model.head.bias.data += 1
    model.save_pretrained(tmp_path / "b")
    assert "99 dB" not in (tmp_path / "b/README.md").read_text()


def test_the_endpoint_passes_gaps_as_null_and_reads_no_file(tmp_path):
    build(ecg_mamba.UNetModel).save_pretrained(tmp_path)
    handler = EndpointHandler(str(tmp_path))
    record = {"signal": [[0.1, None, 0.3] * 100], "sampling_rate": 360}
    (answer,) = json.loads(json.dumps(handler({"inputs": [record]}), allow_nan=False))
    assert [each is None for each in answer["signal"][0]] == [False, True, False] * 100
    with pytest.raises(ValueError, match="must have a 'signal'"):
        handler({"inputs": str(ecg_mamba.write(record | {"signal": np.ones(9)}, tmp_path / "r"))})


def test_the_handlers_script_answers_a_request(repository, tmp_path, monkeypatch, capsys):
    build(ecg_mamba.EncoderModel).save_pretrained(tmp_path)
    monkeypatch.setattr(sys, "argv", ["handler.py", str(tmp_path)])
    monkeypatch.setattr(sys, "stdin", io.StringIO(json.dumps({"inputs": RECORD})))
    runpy.run_path(str(repository / "pipelines/handler.py"), run_name="__main__")
    assert len(json.loads(capsys.readouterr().out)) == 24
