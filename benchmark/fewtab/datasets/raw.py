"""A table as it was read or downloaded, before its columns are typed."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class RawTable:
    frame: pd.DataFrame
    #: The delimiter, if the source was delimited text. A semicolon suggests decimal commas.
    delimiter: str | None = None
    #: Whether the source names a default target. If so, that is the last column.
    has_target: bool = False
    warnings: tuple[str, ...] = ()
