"""How often the 90% interval of `fewtab predict` holds the score on the remaining rows.

python -m tests.arena.measure_intervals development --draws 10
python -m tests.arena.measure_intervals all -m carryover-unlabelled --draws 3

Pre-trained models are kept in fewtab's cache. Delete them if pre-training has changed.
"""

import argparse
import logging
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fewtab import Classifier, PretrainedModel, Regressor
from fewtab.datasets.loading import Loader
from fewtab.plugins import specs
from fewtab.sklearn_api.predicting.fitting import WITH_OLD_TABLE, fit_and_judge
from fewtab.sklearn_api.pretraining import pretrain_on
from fewtab.utils.disk import cache_folder
from fewtab.utils.hashing import digest
from tests.arena.pairs import GROUPS, pairs_of

SIZES = (10, 20, 50, 100)
UPSTREAM_ROWS, SCORED_ROWS = 8000, 2000


def pretrained(pair, spec, folder):
    """Pre-train on at most as many rows as the arena does, unless the model is in the folder."""
    old = pair.upstream
    path = folder / f"{pair.name}-{digest(spec.name, old.key)[:10]}.safetensors"
    if not path.exists():
        rows = np.sort(np.random.default_rng(0).permutation(len(old.y))[:UPSTREAM_ROWS])
        features, labels = (x.iloc[rows].reset_index(drop=True) for x in (old.features, old.labels))
        old = replace(old, features=features, labels=labels)
        pretrain_on(spec, old, {}, list(pair.features))[0].save(path)
    return path


def draws_on(pair, method, draws, seed=0):
    """Yield the size, the verdict and the errors on the remaining rows, for each draw."""
    kind = Classifier if pair.target.classes else Regressor
    for size in SIZES:
        for draw in range(draws):
            rng = np.random.default_rng([seed, size, draw, int(digest(pair.name)[:8], 16)])
            rows = rng.permutation(len(pair.y))[: size + SCORED_ROWS]
            x, y = (part.iloc[rows].reset_index(drop=True) for part in (pair.features, pair.labels))
            # The arena's pairs have the same target, even where its scale has changed.
            learner = kind(method, same_target=True)
            if isinstance(method, str) and y[:size].nunique() < 2:
                continue  # without an old table, the command refuses a single class
            verdict = fit_and_judge(learner, x, y.where(y.index < size), rivals=False)
            found, truth = learner.predict(x[size:]), y[size:].to_numpy()
            yield size, verdict, found != truth if pair.target.classes else abs(found - truth)


def measured(size, verdict, errors):
    if verdict.too_few:
        return {"rows": size, "declines": 1}
    (estimate, low, high), classes = verdict.errors.interval(), verdict.errors.of_classes
    score = 1 - errors.mean() if classes else np.sqrt(np.mean(errors**2))
    return {
        "rows": size,
        "declines": 0,
        "coverage": float(low <= score <= high),
        "score below": float(score < low),
        "score above": float(score > high),
        "width": (high - low) / (1 if classes else estimate),
        "unclear against constant": float(verdict.errors.beats(verdict.constant) is None),
        "rows within margin": np.nan if classes else np.mean(errors <= verdict.errors.margin()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("-m", "--method", default=WITH_OLD_TABLE)
    parser.add_argument("--pretrained-by", help="a method whose models this one can use")
    parser.add_argument("--no-old-table", action="store_true", help="for a method such as linear")
    parser.add_argument("--draws", type=int, default=3, help="for each pair and size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=Path, default=cache_folder() / "interval-models")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    records = []
    for name in pairs_of(options.group):
        pair, method = Loader().load(name), options.method
        if not options.no_old_table:
            path = pretrained(pair, specs.parse(options.pretrained_by or method), options.models)
            method = PretrainedModel.load(path, method)
        made = [measured(*draw) for draw in draws_on(pair, method, options.draws, options.seed)]
        records += [one | {"score": "accuracy" if pair.target.classes else "RMSE"} for one in made]
        print(f"{name}: {pd.DataFrame(made)['coverage'].mean():.2f}", flush=True)
    table = pd.DataFrame(records)
    table = pd.concat([table, table.assign(score="both", width=np.nan)]).groupby(["score", "rows"])
    print(table.mean().assign(draws=table.size()).round(3).to_string(na_rep=""))
    print("The goal is a coverage of 0.85 to 0.97. An RMSE's width is a share of the estimate.")


if __name__ == "__main__":
    main()
