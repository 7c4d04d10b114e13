"""The types of whole-number options, with their limits."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from fewtab.config.limits import MAX_COUNT, MAX_REPEATS, MAX_SECONDS


def _no_truth_value(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number, not true or false")
    return value


NUMBER = BeforeValidator(_no_truth_value)
Repeats = Annotated[int, Field(gt=0, le=MAX_REPEATS), NUMBER]
Count = Annotated[int, Field(gt=0, le=MAX_COUNT), NUMBER]
Seconds = Annotated[int, Field(gt=0, le=MAX_SECONDS), NUMBER]
RowCount = Annotated[int, Field(gt=0), NUMBER]
