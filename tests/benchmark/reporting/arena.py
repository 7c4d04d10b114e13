"""Made-up results in the shape of the arena's, at any size."""

import numpy as np

from fewtab.config.scope import Scope
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.results.cell import Pretraining
from tests import made_up

#: Each method's label, skill, seconds a run, and what it reads.
METHODS = {
    "linear": ("Linear", 0.0, 0.01, ()),
    "stacked-trees": ("Stacked trees", 0.04, 0.05, ("upstream",)),
    "svm": ("SVM", -0.01, 0.012, ()),
    "xgboost": ("XGBoost", -0.04, 0.08, ()),
    "catboost": ("CatBoost", 0.0, 0.9, ()),
    "lightgbm": ("LightGBM", -0.03, 0.05, ()),
    "random-forest": ("Random forest", 0.005, 0.3, ()),
    "knn": ("Nearest neighbours", -0.035, 0.008, ()),
    "pooled-trees": ("Pooled trees", 0.03, 0.6, ("upstream",)),
    "tabtoken": ("TabToken", -0.01, 2.0, ()),
    "transtab": ("TransTab", 0.0, 4.0, ("frame",)),
    "carryover": ("Carryover", 0.05, 0.2, ()),
}
REFERENCES = {
    "constant": ("Constant", -0.2, 0.001, ()),
    "upstream-only": ("Upstream only", 0.01, 1, ()),
}
PRETRAINED = ("tabtoken", "transtab", "carryover")
KINDS = ("binary", "regression", "binary", "multiclass")


def arena(pairs=18, tables=55, methods=METHODS, repeats=3, subsets=10, profile="study"):
    """Every third dataset is for development, and the second and third are one family.

    TabToken and TransTab run on the pairs only, and Carryover on the development tasks only.
    """
    rng = np.random.default_rng(0)
    names = [*(f"pair{i}" for i in range(pairs)), *(f"table{i}" for i in range(tables))]
    design = names[::3]
    plans = {"5-shot": names, "20-shot": names, "50-shot": names[:pairs], "100-shot": names[pairs:]}
    skips = {"tabtoken": names[pairs:], "transtab": names[pairs:]}
    skips["carryover"] = [name for name in names if name not in design]
    rows = {name: (METHODS | REFERENCES)[name] for name in (*methods, *REFERENCES)}
    cells = []
    for number, dataset in enumerate(names):
        kind = KINDS[number % len(KINDS)]
        for method, (_, skill, seconds, reads) in rows.items():
            level, is_reference = 0.7 + skill + rng.normal(0, 0.03), method in REFERENCES
            for setting in (s for s, planned in plans.items() if dataset in planned):
                if dataset in skips.get(method, ()):
                    continue
                shape = repeats, 1 if is_reference else subsets, 1
                scores = level + rng.normal(0, 0.02, (repeats, 1, 1)) + rng.normal(0, 0.03, shape)
                checkpoints = {0: Pretraining(f"{dataset} {method}", 30.0)}
                made = made_up.cell(
                    method,
                    (1 - scores) * 10 ** (number % 5) if kind == "regression" else scores,
                    dataset,
                    "rmse" if kind == "regression" else "auroc",
                    split=dataset,
                    repeat={"pretrainings": checkpoints} if method in PRETRAINED else None,
                    setting=setting,
                    facts={"task": kind},
                    upstream="elsewhere" if number < pairs else "",
                    family=names[1] if number == 2 else "",
                    reads=reads,
                    seedless=True,
                    reference=is_reference,
                )
                made.runs = [run._replace(seconds=seconds) for run in made.runs]
                cells.append(made)
    labels = {name: row[0] for name, row in rows.items()}
    results = made_up.results(
        *cells, metric="auroc", rated_against="linear", design_datasets=design, labels=labels
    )
    for setting, heading in results.settings.items():
        heading.methods, heading.datasets = list(rows), plans[setting]
    limits = {method: {"skip": skipped} for method, skipped in skips.items()}
    results.profile, results.scope = profile, Scope(repeats=repeats, methods=limits)
    return results


def with_every_metric(results, without_probabilities=("svm",)):
    """Add the other built-in metrics, and a setting of random rows on the classification pairs."""
    rng, protocol = np.random.default_rng(1), {"kind": "fewshot", "shots": 20, "draw": "random"}
    for made in results.cells:
        for run in made.runs:
            ((name, value),) = run.scores.items()
            for metric in (one for one in BUILT_IN.values() if made.facts["task"] in one.tasks):
                score = value if metric.sign == BUILT_IN[name].sign else 1 - value
                lacks = metric.needs == "probabilities" and made.method in without_probabilities
                run.scores[metric.name] = None if lacks else score * (1 + rng.normal(0, 0.02))
    random = [
        made.model_copy(update={"setting": "20 random rows", "protocol": protocol})
        for made in results.cells
        if made.setting == "20-shot" and made.upstream and made.facts["task"] != "regression"
    ]
    changes = {"protocol": protocol, "metric": "log_loss"}
    changes["datasets"] = [*dict.fromkeys(made.dataset for made in random)]
    results.settings["20 random rows"] = results.settings["20-shot"].model_copy(update=changes)
    results.cells += random
    return results
