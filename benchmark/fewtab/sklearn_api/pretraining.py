"""Pre-training on a DataFrame, and the file that keeps the result: format 1."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from fewtab.core.calling import contiguous, seeded
from fewtab.core.method import Context, State, pretrains
from fewtab.core.scaling import scale_of
from fewtab.core.table import Target
from fewtab.datasets.user.inference import among, are_classes
from fewtab.planning.methods import ready
from fewtab.plugins import registry, specs
from fewtab.protocols.preprocessing import Encoding, Scale, encode, learn
from fewtab.protocols.sampling import hold_out
from fewtab.sklearn_api import frames
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError, Unsupported
from fewtab.utils.hashing import digest
from fewtab.utils.privacy import without_paths

FORMAT = 1


class Description(BaseModel):
    """A saved model's metadata."""

    format: int = FORMAT
    fewtab: str
    method: str
    parameters: dict[str, Any]
    #: In order: a numeric column's mean and deviation, or a categorical one's levels.
    columns: Encoding
    target: Target
    target_scale: Scale
    checksum: str


@dataclass(frozen=True, eq=False)
class PretrainedModel:
    """What `pretrain` returns. Give it to `Classifier` or `Regressor` as the method."""

    method: str
    parameters: dict[str, Any] = field(repr=False)
    columns: Encoding = field(repr=False)
    target: Target
    target_scale: Scale = field(repr=False)
    state: State = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        """As safetensors, with the method and the columns described in its metadata."""
        description = Description(
            fewtab=metadata.version("fewtab"),
            method=without_paths(self.method),
            parameters=self.parameters,
            columns=self.columns,
            target=self.target,
            target_scale=self.target_scale,
            checksum=digest(self.state),
        )
        content = safetensors.numpy.save(self.state, {"fewtab": description.model_dump_json()})
        write_atomically(Path(path), content)

    @classmethod
    def load(cls, path: str | PathLike[str], method: str | None = None) -> "PretrainedModel":
        """A file may come from anyone, so it can name only a method that is installed.

        For any other, give its `module:Class` or `file.py:Class` as `method`.
        """
        try:
            with safe_open(Path(path), "numpy") as file:
                content = json.loads((file.metadata() or {})["fewtab"])
                state = {name: file.get_tensor(name) for name in sorted(file.keys())}
            version = content["format"]
            own = None if version > FORMAT else Description(**content)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged, or is not a model that fewtab saved.") from error
        if own is None:
            raise ValueError(
                f"{path} is in format {version}, and this fewtab reads up to {FORMAT}. Upgrade it."
            )
        if own.checksum != digest(state):
            raise ValueError(f"{path} is damaged: its weights do not match their checksum.")
        if method is None and own.method not in registry.installed():
            raise ValueError(
                f"{path} is of {own.method}, which is not installed. To use it, give `method`."
            )
        return cls(
            method or own.method, own.parameters, own.columns, own.target, own.target_scale, state
        )


def pretrain(
    method: str,
    X: Any,
    y: Any,
    *,
    task: Literal["classification", "regression"] | None = None,
    categorical: frames.Names = (),
    numeric: frames.Names = (),
    shared: Sequence[str] = (),
    random_state: int = 0,
    device: str = "cpu",
) -> PretrainedModel:
    """Pre-train on four fifths of a table. The other rows choose the checkpoint.

    `shared` is for the few methods that must be told which columns the next table will have.
    """
    with frames.value_errors():
        spec = specs.parse(method)
        own = ready(spec)
        if not pretrains(own):
            raise InputError(f"{spec.base} does not pre-train. Fit it as it is.")
        if task not in (None, "classification", "regression"):
            raise InputError("task must be 'classification' or 'regression'.")
        values = np.asarray(y)
        classes = task != "regression" and bool(
            task or values.dtype.kind not in "iuf" or are_classes(values)
        )
        features = frames.features_of(frames.frame_of(X), {}, categorical, numeric).frame
        dataset = frames.dataset_of(features, frames.labels_of(y, classes)[0])
        told = tuple(sorted(among(features, shared))) if own.knows_shared else ()
        if own.knows_shared and not told:
            raise InputError(f"{spec.base} must be told the shared columns: give `shared`.")

        held, rows = hold_out(dataset, np.arange(len(features)), 0.2, "validation")
        columns = learn(dataset, features.columns, rows)
        upstream, validation = (encode(dataset, columns, part) for part in (rows, held))
        if reason := own.unsupported(upstream.take(np.arange(1))):
            raise Unsupported(reason)
        with seeded(random_state):
            state = own.pretrain(upstream, Context(random_state, device, validation, shared=told))
    parameters = own.model_dump(mode="json")
    return PretrainedModel(
        spec.target,
        parameters,
        columns,
        dataset.target,
        Scale(*scale_of(upstream)),
        contiguous(state),
    )
