import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

import fewtab
from fewtab import Context, Pretrained
from fewtab.config.options import Request
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.execution import runner
from fewtab.results import selection

FEWTAB = [sys.executable, "-m", "fewtab"]

TRANSFORMER = "width=8,heads=2,layers=1,epochs=2,fit_epochs=2"
TABULAR = "layers=1,heads=2,head_layers=1,head_width=8,epochs=2,fit_epochs=2"
TINY = [
    "svm",
    "linear",
    "xgboost[n_estimators=5]",
    "catboost[iterations=5]",
    "mlp[width=8,hidden=8,epochs=2,fit_epochs=2]",
    f"ft-transformer[{TRANSFORMER}]",
    f"tabtoken[{TRANSFORMER}]",
    f"tabtoken-warm[{TRANSFORMER}]",
    f"tabtoken-new-head[{TRANSFORMER}]",
    f"tabtransformer[{TABULAR}]",
    f"gated-tabtransformer[{TABULAR}]",
    "resnet[width=8,hidden=8,layers=1,epochs=2,fit_epochs=2]",
    f"transformer[{TRANSFORMER},beta=1]",
]
#: These need an upstream table, an optional package or weights.
FURTHER = [
    f"scarf[{TRANSFORMER}]",
    f"tabret[{TRANSFORMER}]",
    "lr-transfer",
    "opid",
    "carryover[steps=20,hidden=8]",
    "carryover-unlabelled[steps=20,hidden=8]",
    "tabnet[epochs=1]",
    "tabm[members=2,layers=1,hidden=8,epochs=2,fit_epochs=2]",
    "xtab[epochs=1,fit_epochs=1]",
    "orca[align_steps=1,epochs=1,fit_epochs=1,batch_size=128]",
    "tabpfn[n_estimators=1]",
    "knn",
    "random-forest[n_estimators=5]",
    "lightgbm[n_estimators=5]",
    "stacked-trees[n_estimators=5]",
    "pooled-trees[n_estimators=5]",
    "xgboost-few-rows[n_estimators=5]",
    "shrunk-linear",
    "blend[trees=3]",
    f"tabtoken-rescaled[{TRANSFORMER}]",
    f"tabtoken-rescaled-kept[{TRANSFORMER}]",
    "tabicl[n_estimators=1]",
    "transtab[width=8,heads=2,layers=1,epochs=1,fit_epochs=1]",
    "stunt[hidden=8,steps=2,tasks_per_step=1]",
]


class InlineWorkers:
    running, queues = 0, False

    def __init__(self, devices):
        self.devices, self.capacity = devices, len(devices)

    def has_room(self, cuda):
        return True

    def submit(self, job, then):
        then(pickle.loads(pickle.dumps(job))(self.devices[-1]))

    def collect(self, timeout):
        pass

    def close(self):
        pass


def frame(kinds="ncnnc", classes=2, rows=400, seed=0):
    """Numeric (n) and categorical (c) columns that all carry signal, and a target `y`."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else rng.normal(size=rows)
    columns = {f"{kind}{i}": y + rng.normal(size=rows) * 0.7 for i, kind in enumerate(kinds)}
    for name in columns:
        if name[0] == "c":
            columns[name] = np.array(list("abcd"))[columns[name].round().clip(0, 3).astype(int)]
    return pd.DataFrame(columns | {"y": y})


def dataset(table=None, regression=False, name="iris", **more):
    table = frame() if table is None else table
    categorical = [column for column in table if column[0] == "c"]
    categorical += [] if regression else ["y"]
    return Dataset(name, *normalise(name, table, "y", categorical), **more)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(text), "utf-8")
    return str(path)


def run(*methods, toml="references = []", datasets=("iris",), seeds=1, subsets=2, **options):
    """Run an experiment in the current folder, and return what its report shows."""
    request = Request(
        write("trial.toml", toml), tuple(datasets), methods, seeds=seeds, subsets=subsets, **options
    )
    return selection.shown(runner.run(request).results)


def cell_of(results, method):
    (cell,) = (cell for cell in results.cells if cell.method == method)
    return cell


def scores(results, metric="accuracy"):
    table = results.frame()
    table = table[table["metric"] == metric]
    return table.set_index(["method", "dataset", "seed", "subset"])["value"].sort_index()


def statuses(results):
    return {cell.method: [run.status for run in cell.runs] for cell in results.cells}


def command(*arguments, **options):
    return subprocess.run([*FEWTAB, *arguments], capture_output=True, text=True, **options)


def exported(folder="results"):
    table = fewtab.export("e", results=folder).drop(columns="seconds")
    return table.sort_values(["method", "repeat", "seed", "subset", "metric"], ignore_index=True)


def pretrained(method, split, seed=0):
    """The context that the harness would hand to `fit` after pre-training."""
    upstream, validation = split.upstream()
    shared = split.shared if method.knows_shared else ()
    state = method.pretrain(upstream, Context(seed, validation=validation, shared=shared))
    return Context(1, pretrained=Pretrained(state, *split.upstream_layout()), shared=split.shared)
