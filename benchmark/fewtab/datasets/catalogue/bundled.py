"""Tables that need no download."""

import io
from importlib import metadata

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyarrow.parquet import ParquetFile

from fewtab.utils import cache
from fewtab.utils.hashing import uniform


def read(name: str, rows: int) -> pd.DataFrame:
    if name == "synthetic":
        return synthetic(rows)
    # The table is cached, since importing scikit-learn takes longer than all the rest of a command
    # that has nothing to run.
    key = f"datasets/scikit-learn-{metadata.version('scikit-learn')}/{name}"
    if not (content := cache.get(key)):
        cache.put(key, content := _from_scikit_learn(name).to_parquet())
    frame: pd.DataFrame = ParquetFile(io.BytesIO(content)).read(use_threads=False).to_pandas()
    return frame


def _from_scikit_learn(name: str) -> pd.DataFrame:
    from sklearn import datasets

    # By default this one comes scaled by statistics of all its rows, test rows included.
    options = {"scaled": False} if name == "diabetes" else {}
    frame: pd.DataFrame = getattr(datasets, f"load_{name}")(as_frame=True, **options).frame
    return frame


def synthetic(rows: int) -> pd.DataFrame:
    """Generate the table of TabToken's Appendix D.2.

    x1 and x2 set the label, x3 and x4 are noisy copies of them, and x5 and x6 are noise.
    """
    index = np.arange(rows)

    def choice(column: str) -> NDArray[np.int64]:
        return (4 * uniform(index, "synthetic", column)).astype(np.int64)

    def mostly(values: NDArray[np.int64], column: str) -> NDArray[np.int64]:
        return np.where(
            uniform(index, "synthetic", "follows", column) < 0.8, values, choice(column)
        )

    x1, x2 = choice("x1"), choice("x2")
    rule = np.array([[2, 1], [0, 3]])[x1 // 2, x2 // 2]
    columns = {
        "x1": (x1, "A B C D"),
        "x2": (x2, "E F G H"),
        "x3": (mostly(x1, "x3"), "A' B' C' D'"),
        "x4": (mostly(x2, "x4"), "E' F' G' H'"),
        "x5": (choice("x5"), "I J K L"),
        "x6": (choice("x6"), "M N O P"),
        "y": (mostly(rule, "y"), "1 2 3 4"),
    }
    return pd.DataFrame(
        {name: np.array(levels.split())[codes] for name, (codes, levels) in columns.items()}
    )
