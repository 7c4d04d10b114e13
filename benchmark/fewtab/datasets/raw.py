"""A table as it was read or downloaded, before its columns are typed."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class RawTable:
    frame: pd.DataFrame
    #: Of delimited text. Semicolons suggest decimal commas.
    delimiter: str | None = None
    #: The source names a default target, which is the last column.
    has_target: bool = False
    warnings: tuple[str, ...] = ()
