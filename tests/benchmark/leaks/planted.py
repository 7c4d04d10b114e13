"""Tables whose labels are coin flips, with one kind of leak planted in each."""

import numpy as np
import pandas as pd

from fewtab import OwnTable
from fewtab.config.safeguards import Safeguards
from fewtab.datasets.leaks.guarding import guarded
from fewtab.datasets.loading import Loader


def noise(rng, rows=300, columns=4):
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    return table.assign(y=rng.choice(["no", "yes"], rows))


def mixed(table, rng):
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True)


def copies(rng, rows=300):
    table = noise(rng, rows)
    return mixed(table.loc[table.index.repeat(rng.integers(2, 6, rows))], rng)


def numbered_copies(rng):
    table = copies(rng)
    return table.assign(record=[f"r{i}" for i in range(len(table))])


def visits(rng, name="patient_id", people=150, spread=0.2):
    table = noise(rng, people).assign(**{name: [f"P{i}" for i in range(people)]})
    table = table.loc[table.index.repeat(rng.integers(4, 9, people))]
    features = table.filter(like="x")
    table[features.columns] = (features + spread * rng.normal(size=features.shape)).round(3)
    return mixed(table, rng)


def unnamed_visits(rng):
    table = visits(rng, "unit")
    return table.assign(unit=table["unit"].str[1:].astype(int) * 7 + 1000)


def days(rng, count=400):
    """A coin is flipped for each day, and the file is in reverse order."""
    dates = pd.date_range("2020-01-01", periods=count).strftime("%Y-%m-%d")
    table = noise(rng, 4 * count, columns=1).assign(
        when=np.repeat(dates, 4), y=np.repeat(rng.choice(["no", "yes"], count), 4)
    )
    return table[::-1].reset_index(drop=True)


def mixed_days(rng):
    return mixed(days(rng), rng)


def sorted_with_ids(rng):
    return noise(rng, 800).sort_values("y").assign(row=range(10, 8010, 10))


def relabelled(rng):
    table = noise(rng, 800)
    return table.assign(state=table["y"].map({"no": "open", "yes": None}))


def answers(rng, rows=3000, questions=6, correlation=0.8):
    """Independent people's answers to correlated questions. Many are equal by chance."""
    shared, own = rng.normal(size=(rows, 1)), rng.normal(size=(rows, questions))
    opinions = correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    table = pd.DataFrame(np.digitize(opinions, [-1.1, -0.4, 0.4, 1.1])).add_prefix("q")
    return table.assign(y=np.where(shared[:, 0] + rng.normal(size=rows) > 0, "yes", "no"))


def examined(table, drop=(), **overrides):
    """The table as a protocol gets it."""
    loader = Loader(True, {"t": OwnTable(source=table, target="y", drop=drop)})
    return guarded(loader.load("t"), Safeguards(**overrides))
