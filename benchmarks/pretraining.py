"""What pretraining gives: linear probes, and fine-tuning on all, 10% and 1% of PTB-XL's labels.

It trains what the runs folder lacks, about an hour of one core in all, so it can be stopped and
started again.
"""

import functools
from pathlib import Path

import numpy as np
import transformers
from scoring import difference, macro_auroc, report, score_matrix, scoring_parser, summary, truth

import ecg_mamba
from ecg_mamba.allocator import keep_freed_memory
from ecg_mamba.training.recipe import Recipe
from ecg_mamba.training.run import train

REPOSITORY = Path(__file__).parent.parent
ENCODERS = ["random", "masked-signal", "beat-codes-short", "shipped"]
STEPS = {100: 1500, 10: 500, 1: 150}  # of fine-tuning, for each percentage of the labels
RUNS = [f"probe-{name}" for name in ENCODERS]
RUNS += [f"labels-{percent}-{name}" for percent in STEPS for name in ("random", "shipped")]


def with_steps(path, steps):
    recipe = Recipe.load(REPOSITORY / path)
    del recipe.stages[1:]
    recipe.stages[0].training |= {"max_steps": steps, "eval_steps": steps}
    return recipe


class Runs:
    def __init__(self, folder, data_dir):
        self.folder, self.data_dir = folder, data_dir

    def train(self, name, recipe):
        model = self.folder / name / "model"
        finished = (model / "preprocessor_config.json").exists()
        return str(model if finished else train(recipe, model.parent, self.data_dir))

    def encoder(self, name):
        if name == "masked-signal":
            return self.train(name, Recipe.load(REPOSITORY / "recipes/masked-signal.yaml"))
        if name == "beat-codes-short":
            return self.train(name, with_steps("model_cards/encoder/recipe.yaml", 1500))
        if name == "random":
            fields = Recipe.load(REPOSITORY / "model_cards/encoder/recipe.yaml").stages[0].model
            transformers.set_seed(0)
            encoder = ecg_mamba.EncoderModel(ecg_mamba.EncoderConfig.from_dict(fields))
            encoder.save_pretrained(self.folder / name)
            return str(self.folder / name)
        return "encoder"

    def classifier(self, name):
        kind, _, start = name.partition("-")
        if kind == "probe":
            recipe = Recipe.load(REPOSITORY / "recipes/probe.yaml")
        else:
            percent, _, start = start.partition("-")
            recipe = with_steps("model_cards/classifier/recipe.yaml", STEPS[int(percent)])
            recipe.data.share, recipe.data.seconds = int(percent) / 100, [2.5]
            recipe.data.validation_examples = (
                256  # nothing is chosen, and AUROC needs no calibration
            )
        recipe.start_from = self.encoder(start)
        return self.train(name, recipe)

    def scores(self, name, split, rows):
        saved = self.folder / name / f"{split}.npy"
        if not saved.exists():
            classifier = ecg_mamba.pipeline("ecg-classification", self.classifier(name))
            np.save(saved, score_matrix(classifier(rows)))
        return np.load(saved)


def main():
    parser = scoring_parser(__doc__, "ptb-xl")
    parser.add_argument("--runs", type=Path, default="runs/pretraining")
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    options = parser.parse_args()
    keep_freed_memory()
    rows = ecg_mamba.load_dataset("ptb-xl", options.split, data_dir=options.data_dir)
    runs, labels = Runs(options.runs, options.data_dir), truth(rows)
    summarise = functools.partial(summary, patients=list(rows["patient_id"]))
    scores = {name: runs.scores(name, options.split, rows) for name in options.only}
    results = {"split": options.split, "records": len(rows)}
    for name, found in scores.items():
        results[name] = {"macro AUROC": summarise(macro_auroc(labels, found))}
        random = next(each for each in RUNS if each.endswith("random") and each[:-6] in name)
        if name != random and random in scores:
            gain = difference(macro_auroc(labels, found), macro_auroc(labels, scores[random]))
            results[name]["over random"] = summarise(gain)
        if name.startswith("probe"):  # the paper's two other measures
            diagnosed = labels[:, :5].any(1)
            hits = np.take_along_axis(labels, np.argsort(-found), axis=1)[diagnosed]
            results[name]["accuracy"] = round(float(hits[:, 0].mean()), 4)
            results[name]["top-2 recall"] = round(float(hits[:, :2].any(1).mean()), 4)
    report(results, options.output)


if __name__ == "__main__":
    main()
