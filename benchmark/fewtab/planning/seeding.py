"""Derives the seed of each run, pre-training and search.

No seed depends on the method or on other runs.
"""

from typing import NamedTuple

from fewtab.results.cell import Recipe
from fewtab.results.runs import RunId
from fewtab.utils.hashing import stream


class PlannedRun(NamedTuple):
    id: RunId
    checkpoint: str | None  # the checkpoint's key


def for_run(recipe: Recipe, run: RunId) -> int:
    return _derived(recipe, run.repeat, seed=run.seed, subset=run.subset)


def for_pretraining(recipe: Recipe, repeat: int, seed: int) -> int:
    return _derived(recipe, repeat, stage="pretrain", seed=seed)


def for_tuning(recipe: Recipe, repeat: int) -> int:
    return _derived(recipe, repeat, stage="tune")


def _derived(recipe: Recipe, repeat: int, **coordinates: object) -> int:
    if repeat:  # repeat 0 has the same seeds as results that were stored without repeats
        coordinates["repeat"] = repeat
    return stream(base=recipe.base_seed, dataset=recipe.seed_name, **coordinates)
