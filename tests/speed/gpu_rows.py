"""The GPU's measurements, with the most important first. gpu.py starts this in an empty folder.

Each returns the seconds for a unit of work: ours through the whole command, ours as the results
record it, and the plain loop's. The plain loop trains a few models, as each costs the same.
"""

import sys
import time
import traceback
from pathlib import Path
from typing import NamedTuple

import numpy as np
import plain
import plain_gated
from findings import Findings, milliseconds
from harness import Tables, run
from timing import best_seconds

from fewtab import Context
from fewtab.datasets.loading import Loader
from fewtab.execution import devices
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab.utils.errors import InputError
from fewtab_methods.gated_tabtransformer import GatedTabTransformer
from fewtab_methods.tabtoken import TabToken

COLUMNS = ["Measure", "Plain loop", "Ours", "Ratio", "Ours without start-up", "Ratio"]
SUPERVISED = '[[settings]]\nprotocol = { kind = "supervised" }'
#: The most by which a probability from CUDA may differ from the CPU's.
TOLERANCE = 5e-3
#: A further row starts only if this many times the longest row so far is left.
MARGIN = 2


class Sizes(NamedTuple):
    seeds: int = 10
    subsets: int = 30
    pretraining_epochs: int = 50
    supervised_epochs: int = 10
    plain_steps: int = 20
    #: If set, tables are random, and have this share of their datasets' rows.
    share: float | None = None


REHEARSAL = Sizes(2, 2, 1, 1, 1, 0.04)


def largest_gap(tables, device):
    """Fit stacks of both papers' networks on the CPU and on the device, and compare them."""
    gaps = []
    for name in ("synthetic", "wine"):  # with categories, and without
        data = FewShotSplit(tables(name), FewShot()).data("train", 0, range(4))
        for method in (TabToken(), GatedTabTransformer(fit_epochs=3)):
            sides = [
                method.fit_many(data.trains, [Context(seed, place) for seed in range(4)])
                for place in ("cpu", device)
            ]
            for one, other in zip(*sides, strict=True):
                gaps.append(np.abs(one(data.test) - other(data.test)).max())
    return np.max(gaps)  # which is NaN if any is


def timed(*arguments, **options):
    started = time.perf_counter()
    made = run(*arguments, jobs=1, fresh=True, **options)
    assert made.recipe.device == options["device"]
    return made, time.perf_counter() - started


def cell(table, device, sizes):
    counts = {"seeds": sizes.seeds, "subsets": sizes.subsets}
    made, whole = timed(table.name, "tabtoken[epochs=1]", device=device, **counts)
    split = FewShotSplit(table, FewShot())
    data = split.data("train", 0, range(sizes.subsets))
    problem = data.trains, data.test, len(split.shared), device
    (theirs,) = best_seconds([lambda: plain.cell(*problem)], 1)
    runs = len(made.runs)
    return whole / runs, sum(one.seconds for one in made.runs) / runs, theirs / sizes.subsets


def pretrainings(table, device, sizes):
    epochs = sizes.pretraining_epochs
    counts = {"seeds": sizes.seeds, "subsets": 1, "own_pretraining": True}
    method = f"tabtoken[epochs={epochs},patience={epochs}]"
    made, whole = timed(table.name, method, device=device, **counts)
    seconds = [one.seconds for one in made.repeats[0].pretrainings.values()]
    assert len(seconds) == sizes.seeds
    upstream, validation = FewShotSplit(table, FewShot()).upstream()
    (theirs,) = best_seconds([lambda: plain.pretrain(upstream, validation, epochs, device)], 1)
    return whole / sizes.seeds / epochs, sum(seconds) / sizes.seeds / epochs, theirs / epochs


def supervised_seeds(table, device, sizes):
    """Ours includes validation and scoring. The plain loop only trains."""
    epochs = sizes.supervised_epochs
    method = f"gated-tabtransformer[activation=gelu,epochs={epochs},patience={epochs}]"
    made, whole = timed(table.name, method, SUPERVISED, device=device, seeds=sizes.seeds)
    (train,) = SupervisedSplit(table, Supervised()).data("train", 0, [0]).trains
    batch = train.take(np.arange(min(256, len(train))))
    (theirs,) = best_seconds([plain_gated.training_step(batch, device)], sizes.plain_steps)
    steps = sizes.seeds * epochs * len(train) / len(batch)
    return whole / steps, sum(one.seconds for one in made.runs) / steps, theirs


TITLES = {
    cell: "A `tabtoken` run in a cell of {runs}",
    pretrainings: "An epoch, for each of {seeds} pre-trainings",
    supervised_seeds: "A `gated-tabtransformer` step, for each of {seeds} seeds",
}
MAIN = [(cell, "eye"), (pretrainings, "eye"), (supervised_seeds, "blastchar")]
FURTHER = [(work, name) for name in ("htru", "elevators") for work in (cell, pretrainings)]
FURTHER += [(cell, "cardio"), (cell, "jannis-sample")]


def measure(findings, device, deadline):
    """Fill in the table, and return whether the devices agree and no measurement failed."""
    rehearsing, tables = device == "cpu", Tables(findings.note)
    sizes, longest = REHEARSAL if rehearsing else Sizes(), 0.0
    Loader.load = lambda self, name: tables(name)
    if rehearsing:
        findings.note("This is a rehearsal on the CPU with tiny tables. Its figures mean nothing.")
    sound = (gap := largest_gap(tables, device)) < TOLERANCE
    verdict = "agrees" if sound else "DOES NOT AGREE"
    findings.note(f"{device} {verdict} with the CPU: probabilities differ by up to {gap:.1e}.")
    print(findings.notes[-1])
    for work, name in MAIN if rehearsing else MAIN + FURTHER:
        title = TITLES[work].format(runs=sizes.seeds * sizes.subsets, seeds=sizes.seeds)
        title, started = f"{title}, on {name}", time.time()
        if (work, name) in FURTHER and started + MARGIN * longest > deadline:
            findings.note(f"{title}: there was no time left for this.")
            continue
        try:
            *ours, theirs = work(tables(name, sizes.share), device, sizes)
        except Exception as error:  # the other rows are still worth having
            traceback.print_exc()
            findings.note(f"{title}: this failed with {type(error).__name__}.")
            sound = False
            continue
        cells = [text for s in ours for text in (milliseconds(s), f"{theirs / s:.1f}")]
        findings.row(title, milliseconds(theirs), *cells)
        print(*findings.rows[-1], sep=" | ")
        longest = max(longest, time.time() - started)
    return sound


def main(path, device, deadline):
    try:
        (name, *_), _ = devices.local(device)
    except InputError as error:
        sys.exit(str(error).replace("--device cpu", "--rehearse"))
    findings = Findings(Path(path), name, COLUMNS)
    sound = measure(findings, device, float(deadline))
    print("", f"{findings.title}:", "", *findings.lines(), sep="\n")
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
