"""Model cards. A card names the weights that it describes, and is never passed on to others."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

import yaml
from huggingface_hub import EvalResult, ModelCardData

from .credits import DATABASES

MARK = "<!-- Written by ecg-mamba at each save. Delete this line to keep your own edits. -->"
PURPOSES = {
    "ecg-denoising": "An ECG denoiser",
    "ecg-classification": "An ECG classifier",
    "ecg-feature-extraction": "An encoder that turns an ECG into a vector",
}
LIMITS = """## Limits

- It has not been evaluated beyond what this card shows, and may fail on other patients, devices
  and kinds of noise."""
_SNIPPET = re.compile(r"```python\n.*?```", re.DOTALL)
_RELATIVE_LINK = re.compile(r"(!?)\[([^\]]*)\]\((?!https?:)[^)]*\)")


def plain(text: Any) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[^\w .,-]", lambda found: f"&#{ord(found[0])};", str(text))


def weights_digest(model: Any) -> str:
    digest = hashlib.sha256(repr(model.config.id2label).encode())
    for name, values in sorted(model.state_dict().items()):
        digest.update(name.encode() + values.detach().float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def parent_facts(card: str | None) -> tuple[str | None, list[str]]:
    """The name and the training data of the model that a card describes."""
    try:
        facts = yaml.safe_load((card or "").split("\n---")[0])["ecg_mamba"]
    except (yaml.YAMLError, TypeError, KeyError):  # a card of another maker
        return None, []
    return facts.get("name"), facts.get("trained_on", [])


def _snippet(model: Any, location: str, shipped: bool = False) -> str:
    leads = getattr(model.config, "leads", None) or ["II"]
    if shipped:
        library, call = "ecg_mamba", f'"{model.task}", model=ecg_mamba.checkpoint("{location}")'
    else:
        library, call = "transformers", f"model={json.dumps(location)}, trust_remote_code=True"
    return f"""```python
import numpy as np
import {library}

pipe = {library}.pipeline({call})
signal = np.zeros((1, 5000))  # yours here: (leads, time), in mV
result = pipe({{"signal": signal, "sampling_rate": 500, "leads": {json.dumps(leads[:1])}}})
```"""


def new_card(
    model: Any,
    name: str,
    body: str,
    trained_on: Sequence[str] = (),
    results: Sequence[EvalResult] = (),
    shipped: bool = False,
) -> str:
    """The card of `model`'s present weights. `body` holds its results, limits and training."""
    data = ModelCardData(
        library_name="transformers",
        license="apache-2.0" if shipped else None,  # others' weights are theirs to license
        tags=["ecg", "mamba", "time-series", model.task],
        model_name=name,
        eval_results=list(results) or None,
        ecg_mamba={"name": name, "weights": weights_digest(model), "trained_on": [*trained_on]},
    )
    snippet = _snippet(model, name if shipped else ".", shipped)
    size = model.num_parameters()
    sections = [
        f"---\n{data.to_yaml()}\n---",
        MARK,
        f"# {plain(name)}",
        f"{PURPOSES[model.task]}, made with ecg-mamba. It has {size:,} parameters.\n"
        "**It is research software, not a medical device.**",
        snippet,
        body.strip(),
    ]
    if credits := [f"- {DATABASES[each].credit}" for each in trained_on if each in DATABASES]:
        sections += ["## Training data and credit", "\n".join(credits)]
    return "\n\n".join(sections) + "\n"


def adopt(card: str, model: Any) -> str:
    """A card found beside `model`'s weights. One that names no weights is taken to mean these."""
    named = parent_facts(card)[0] or "<!-- Weights " in card
    return card if named else f"{card.rstrip()}\n\n<!-- Weights {weights_digest(model)} -->\n"


def card_for(model: Any, location: str) -> str:
    """The card to save with `model`, whose snippet loads it from `location`."""
    card, (parent, trained_on) = model.card, parent_facts(model.card)
    if not card or weights_digest(model) not in card:
        origin = f"It started from {plain(parent)}, whose figures do not apply. " if parent else ""
        body = f"## Results\n\n{origin}No results were recorded for these weights.\n\n{LIMITS}"
        if trained_on:
            body += "\n- The data credited below is the parent's. Any further data is not recorded."
        name = f"{parent.removesuffix('-derived')}-derived" if parent else model.config.model_type
        card = new_card(model, name, body, trained_on)
    card = card if MARK in card else f"{card.rstrip()}\n\n{MARK}\n"
    if not parent_facts(card)[0]:  # the user's own text
        return card
    card = _RELATIVE_LINK.sub(lambda link: "" if link[1] else link[2], card)  # dead outside a clone
    return _SNIPPET.sub(lambda _: _snippet(model, location), card, count=1)
