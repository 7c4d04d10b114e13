"""How often the gate raises a false alarm, and which faults it catches.

python tests/gate/measure.py power      TabToken and the linear model, as in the nightly experiment
python tests/gate/measure.py alarms     100 comparisons of a reduced experiment
"""

import os
import sys
import tempfile
from pathlib import Path

from scipy.stats import binomtest

from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.results.store import Store
from fewtab.tracking.gate import FAILING, Tolerance, gate

HERE = Path(__file__).resolve().parent
NIGHTLY = experiment.read(experiment.locate("nightly"))
BASELINE = Store(HERE.parents[1] / "results/nightly/baseline", "nightly", "laptop")
FAULTS = ["none", "one point less", "shuffled labels", "no fine-tuning", "tokens not loaded"]
FAULTS += ["a crash", "twice as slow"]
NAMES = {"Linear": "linear", "TabToken": "tabtoken"}
REDUCED = """
datasets = ["breast-cancer", "progression"]
methods = ["mlp", "tabtoken"]
references = []
[profiles.laptop]
calibrate = true
shared_pretraining = false
[parameters]
mlp = { width = 8, hidden = 16, layers = 1, fit_learning_rate = 0.01 }
tabtoken = { width = 8, heads = 1, layers = 1, epochs = 4, batch_size = 128, learning_rate = 0.01, fit_learning_rate = 0.01 }
"""  # noqa: E501


def failures(old, new):
    return [finding for finding in gate(old, new, Tolerance()) if finding.verdict in FAILING]


def power():
    """The other methods' cells come from the baseline, so that Holm's family has its real size."""
    parameters = ",".join(f"{key}={value}" for key, value in NIGHTLY.parameters["tabtoken"].items())
    methods = f"{HERE}/planted.py:Linear", f"{HERE}/planted.py:TabToken[{parameters}]"
    profile, baseline = NIGHTLY.profiles["laptop"], BASELINE.read()
    Path("e.toml").write_text(
        "references = []\n[profiles.laptop]\ncalibrate = true\nshared_pretraining = false"
    )

    def night(fault):
        os.environ["PLANTED"] = fault
        sizes = {"seeds": profile.seeds, "subsets": profile.subsets, "fresh": True}
        request = Request("e.toml", NIGHTLY.settings[0].datasets, methods, **sizes)
        cells = {cell.address: cell for cell in baseline.cells}
        for cell in runner.run(request).asked.cells:
            cell.method = NAMES[cell.method.partition("[")[0]]
            cells[cell.address] = cell
        return baseline.model_copy(update={"cells": list(cells.values())})

    sound = night("none")
    for fault in FAULTS:
        print(f"{fault}: {'caught' if (found := failures(sound, night(fault))) else 'passes'}")
        for address, measure, verdict, before, after, *_ in found:
            change = "" if before is None else f"{before:.4f} to {after:.4f}"
            print("   ", *address, measure, verdict, change, flush=True)


def alarms(count=100, most_seeds=10):
    """Every side of every comparison has seeds of its own, so that the counts are independent."""
    Path("e.toml").write_text(REDUCED)
    whole = runner.run(Request("e.toml", seeds=2 * count * most_seeds, subsets=10)).asked

    def side(number, seeds):
        first, cells = number * most_seeds, []
        for cell in whole.cells:
            runs = [
                r._replace(seed=r.seed - first) for r in cell.runs if 0 <= r.seed - first < seeds
            ]
            repeat = cell.repeats[0]
            costs = {
                f"{stage} {seed}": repeat.costs[key]
                for stage in ("fit", "pretrain")
                for seed in range(seeds)
                if (key := f"{stage} {seed + first}") in repeat.costs
            }
            repeats = {0: repeat.model_copy(update={"costs": costs})}
            cells.append(cell.model_copy(update={"runs": runs, "repeats": repeats}))
        return whole.model_copy(update={"cells": cells})

    for seeds in (most_seeds, 5, 2, 1):
        found = [failures(side(i, seeds), side(count + i, seeds)) for i in range(count)]
        print(f"Seeds a side: {seeds}")
        for kind in ("regressed", "slower", None):
            raised = sum(any(kind in (None, one.verdict) for one in each) for each in found)
            low, high = binomtest(raised, count).proportion_ci()
            print(f"  {kind or 'any'}: {raised} of {count}, 95% interval {low:.1%} to {high:.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["FEWTAB_CACHE"] = folder
        {"power": power, "alarms": alarms}[sys.argv[1]]()
