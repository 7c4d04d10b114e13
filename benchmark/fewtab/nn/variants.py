"""One stack for several variants of a method, such as the trials of a search.

The stack is built from a copy of the method in which each parameter that differs is a `PerModel`.
Only `Dropout` can use one, and each variant gives its own schedule. Any other use raises, so a
parameter that shapes the network or the loss is never taken from the wrong variant.
"""

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

#: Variants in one stack may differ in these integer parameters, and in any float parameter.
COUNTS = ("decay_epochs", "patience")

M = TypeVar("M", bound=BaseModel)


class PerModel:
    """A parameter's value for each model of a stack. All are zero, or none is."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[Any]) -> None:
        self.values = tuple(values)

    def __bool__(self) -> bool:
        return bool(self.values[0])

    def __eq__(self, other: object) -> bool:
        raise TypeError("this parameter differs between the models of the stack")

    __hash__ = None  # type: ignore[assignment]


def shape_of(method: BaseModel) -> Hashable:
    """Return a key. Variants with equal keys may be able to share a stack."""
    parameters = ((name, getattr(method, name)) for name in type(method).model_fields)
    return repr(method.__pydantic_private__), *(
        bool(value) if isinstance(value, float) or name in COUNTS else repr(value)
        for name, value in parameters
    )


def merged(variants: Sequence[M]) -> M:
    """Merge variants with equal `shape_of` into one, with a `PerModel` for each differing value."""
    first, names = variants[0], type(variants[0]).model_fields
    if all(variant is first for variant in variants):
        return first
    values = {name: [getattr(variant, name) for variant in variants] for name in names}
    differing = {name: PerModel(v) for name, v in values.items() if repr(v) != repr(v[:1] * len(v))}
    if not differing:
        return first
    copy = first.model_copy(update=differing)
    for cached in vars(copy).keys() - names.keys():  # computed from the first's values
        del vars(copy)[cached]
    return copy
