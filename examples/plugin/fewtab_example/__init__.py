"""A dataset and an experiment. `pyproject.toml` gives them, and the method, their names."""

from pathlib import Path

import pandas as pd

from fewtab import OwnTable


def moons() -> pd.DataFrame:
    from sklearn.datasets import make_moons

    points, moon = make_moons(1000, noise=0.2, random_state=0)
    return pd.DataFrame({"across": points[:, 0], "up": points[:, 1], "moon": moon})


MOONS = OwnTable(source=moons, target="moon", title="Moons", credit="scikit-learn's make_moons")
MOON_SHOTS = Path(__file__).with_name("moon-shots.toml")
