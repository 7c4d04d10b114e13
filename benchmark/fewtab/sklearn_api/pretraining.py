"""Pre-training on a DataFrame, and the file that keeps the result: format 1."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from fewtab.config.matches import parse_matches
from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import folded, paired_names
from fewtab.core import calling
from fewtab.core.generators import generators_restored
from fewtab.core.method import Context, Method, State, pretrains
from fewtab.core.scaling import scale_of
from fewtab.core.table import Index, Table, Target
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.recoding import matched
from fewtab.datasets.user.columns import Form
from fewtab.datasets.user.frames import matching_columns
from fewtab.datasets.user.labels import are_classes
from fewtab.plugins import registry, specs
from fewtab.plugins.specs import Spec
from fewtab.protocols.preprocessing import Encoding, encode, learn
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames, safeguards
from fewtab.sklearn_api.threads import safe_threads
from fewtab.sklearn_api.validation_rows import divide
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError, Unsupported
from fewtab.utils.hashing import digest
from fewtab.utils.privacy import without_paths

FORMAT = 1


def _layout_checksum(columns: Encoding, target: Target, scale: Scale) -> str:
    def plain(rule: Scale | tuple[str, ...]) -> list[Any]:
        return [float(rule.mean), float(rule.deviation)] if isinstance(rule, Scale) else [*rule]

    rules = [[name, plain(rule)] for name, rule in columns.items()]
    return digest(rules, target.name, target.classes, plain(scale))


class Description(BaseModel):
    """A saved model's metadata."""

    format: int = FORMAT
    fewtab: str
    #: A checksum of the columns and the target, which give the weights meaning. Older files lack
    #: it.
    layout_checksum: str | None = None
    method: str
    parameters: dict[str, Any]
    #: In order: a numeric column's mean and deviation, or a categorical one's levels.
    columns: Encoding
    target: Target
    target_scale: Scale
    checksum: str
    #: fewtab 0.1 does not write this field, and ignores it when reading.
    forms: dict[str, Form] = {}
    #: The same holds for this one.
    shared: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class PretrainedModel:
    """What `pretrain` returns. Give it to `Classifier` or `Regressor` as the method.

    Args:
        method: The method's name, or its `module:Class` or `file.py:Class`.
        parameters: All of the method's parameters.
        columns: Each numeric column's mean and deviation, and each categorical one's levels.
        target: The name and the classes of the target of pre-training.
        target_scale: That target's mean and deviation.
        state: The named arrays that the method's `pretrain` returned.
        forms: Whether each numeric column held numbers, dates or times, and in which unit.
        shared: The columns that the method was told would be shared, if it must know them.
    """

    method: str
    parameters: dict[str, Any] = field(repr=False)
    columns: Encoding = field(repr=False)
    target: Target
    target_scale: Scale = field(repr=False)
    state: State = field(repr=False)
    forms: dict[str, Form] = field(default_factory=dict, repr=False)
    shared: tuple[str, ...] | None = field(default=None, repr=False)

    @property
    def _shareable(self) -> Encoding:
        """Return the columns that can carry anything over to a new table."""
        return self.columns if self.shared is None else {n: self.columns[n] for n in self.shared}

    def _with_columns(self, columns: Encoding) -> "PretrainedModel":
        """Give the columns, in their order, these names and encodings."""
        names = dict(zip(self.columns, columns, strict=True))
        shared = self.shared and tuple(names[name] for name in self.shared)
        return replace(self, columns=columns, shared=shared)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one safetensors file, whose metadata describes the method and the columns.

        Args:
            path: The file to write. An existing one is replaced.
        """
        description = Description(
            fewtab=metadata.version("fewtab"),
            layout_checksum=_layout_checksum(self.columns, self.target, self.target_scale),
            method=without_paths(self.method),
            parameters=self.parameters,
            columns=self.columns,
            target=self.target,
            target_scale=self.target_scale,
            checksum=digest(self.state),
            forms=self.forms,
            shared=self.shared,
        )
        unused = {"forms": not self.forms, "shared": self.shared is None}
        text = description.model_dump_json(exclude={name for name in unused if unused[name]})
        content = safetensors.numpy.save(self.state, {"fewtab": text})
        write_atomically(Path(path), content)

    @classmethod
    def load(cls, path: str | PathLike[str], method: str | None = None) -> "PretrainedModel":
        """Read a file that `save` wrote. Nothing is unpickled.

        Args:
            path: The file. It may come from anyone, so it can name only an installed method.
            method: For any other method, its `module:Class` or `file.py:Class`. It may also be a
                method that shares the saved one's pre-training, and may set parameters that
                pre-training ignores.

        Returns:
            The model as it was saved.

        Raises:
            ValueError: If the file is damaged, is in a newer format, or names an unknown method.
        """
        try:
            with safe_open(Path(path), "numpy") as file:
                content = json.loads((file.metadata() or {})["fewtab"])
                state = {name: file.get_tensor(name) for name in sorted(file.keys())}
            version = content["format"]
            saved = None if version > FORMAT else Description(**content)
        except (SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged, or is not a model that fewtab saved.") from error
        if saved is None:
            raise ValueError(
                f"{path} is in format {version}, and this fewtab reads up to {FORMAT}. Upgrade it."
            )
        layout = _layout_checksum(saved.columns, saved.target, saved.target_scale)
        strangers = set(saved.shared or ()) - saved.columns.keys()
        if saved.layout_checksum not in (None, layout) or strangers:
            raise ValueError(f"{path} is damaged: its columns do not match their checksum.")
        if saved.checksum != digest(state):
            raise ValueError(f"{path} is damaged: its weights do not match their checksum.")
        if method is None and saved.method not in registry.installed():
            raise ValueError(
                f"{path} needs {saved.method}, which is not installed. To use it, give `method`."
            )
        learnt = saved.columns, saved.target, saved.target_scale
        model = cls(saved.method, saved.parameters, *learnt, state, saved.forms, saved.shared)
        with frames.value_errors():
            return _for_method(model, specs.parse(method)) if method else model


def method_of(model: PretrainedModel, overrides: dict[str, Any]) -> Method:
    """Return the model's method. Only parameters that pre-training ignores may be overridden."""
    method = registry.ready(Spec(model.method, model.parameters | overrides))
    for name, value in overrides.items():
        if name not in method.fit_only and value != model.parameters.get(name):
            raise InputError(f"{name} was fixed by pre-training.")
    return method


def _for_method(model: PretrainedModel, spec: Spec) -> PretrainedModel:
    """Give a model to another method, which must pre-train as the model's own does."""
    parameters = model.parameters
    if spec.target != model.method and model.method in registry.installed():
        old, new = (registry.load(Spec(name, {})).method for name in (model.method, spec.target))
        if _pretrainer(type(old)) is not _pretrainer(type(new)):
            raise InputError(
                f"The model was pre-trained by {model.method}, and {spec.base} does not share that "
                "pre-training. Pre-train it on the old table."
            )
        # Where the user did not choose how to fit, the new method's defaults apply.
        defaults = old.model_dump(mode="json")
        parameters = {
            name: value
            for name, value in parameters.items()
            if name in type(new).model_fields
            and (name not in new.fit_only or value != defaults.get(name))
        }
    model = replace(model, method=spec.target, parameters=parameters)
    if spec.parameters:
        method_of(model, spec.parameters)
    return replace(model, parameters=parameters | spec.parameters)


def _pretrainer(kind: type) -> type:
    return _pretrainer(kind.__mro__[1]) if vars(kind).get("_inherits_pretraining") else kind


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
    keep: frames.Names = (),
    group: str | int | None = None,
    time: str | int | None = None,
    group_duplicates: bool | None = None,
    match: str | Sequence[str] = (),
) -> PretrainedModel:
    """Pre-train a method on four fifths of a table. The other rows choose the checkpoint.

    Identifiers, copies of the target and constant columns are no part of the model.

    Args:
        method: A transfer method as on the command line, such as `"tabtoken[epochs=30]"`.
        X: A pandas, polars or pyarrow table, or an array, (rows, columns). Values may be missing.
        y: The labels, (rows,).
        task: By default, classification for text, two values or up to 20 whole numbers.
        categorical: Columns, by name or position, to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, even if they hold text around them.
        shared: The columns that the next table will have too, for a method that must know them.
        random_state: The seed.
        device: `cpu`, or a CUDA device such as `cuda:0`.
        keep: Columns to use even if they look like identifiers or copies of the target.
        group: The column whose rows stay on one side of the division, or `"none"`.
        time: The column by which the latest rows choose the checkpoint, or `"none"`.
        group_duplicates: Whether equal rows stay on one side of the division. Like `group` and
            `time`, it is by default decided from the table.
        match: Texts such as `"Age=age_years"`, as for `--match`. Each gives a column of X, or the
            target, the name and the units or levels that it has in the next table.

    Returns:
        A model to save, or to give to `Classifier` or `Regressor` as the method.

    Raises:
        ValueError: For bad input, or a method that cannot pre-train on this table.

    >>> import pandas as pd
    >>> from fewtab import Classifier
    >>> old = pd.DataFrame({"age": [*range(20, 70, 2)] * 2, "visits": [1] * 25 + [2] * 25})
    >>> model = pretrain("lr-transfer", old, old["age"] > 45)
    >>> new = pd.DataFrame({"age": [25, 65], "town": ["Bonn", "Köln"]})
    >>> Classifier(model).fit(new, [False, True]).shared_
    ('age',)
    """
    with frames.value_errors():
        spec = specs.parse(method)
        instance = registry.ready(spec)
        if not pretrains(instance):
            raise InputError(f"{spec.base} does not pre-train. Fit it as it is.")
        if task not in (None, "classification", "regression"):
            raise InputError("task must be 'classification' or 'regression'.")
        X, y = frames.without_extra_rows(X, y)
        values, _ = frames.values_and_name(y)
        classes = task != "regression" and bool(
            task or values.dtype.kind not in "iuf" or are_classes(values)
        )
        (features, forms, _), count = frames.features_to_fit(X, categorical, numeric)
        labels, _ = frames.labels_of(y, classes)
        frames.check_lengths(count, labels)
        if classes and labels.nunique() < 2:
            raise InputError("y has only one class.")
        wanted = frames.safeguards_of(X, features, keep, group, time, group_duplicates)
        dataset = Dataset("X", features, labels, safeguards=wanted)
        if rules := parse_matches(match):
            if labels.name in features:  # the two would be taken for one column
                raise InputError(f"X has a column with the target's name, {labels.name}.")
            dataset, forms = matched(dataset, rules), matched_forms(forms, rules)
        if instance.knows_shared and not matching_columns(dataset.features, shared):
            raise InputError(f"{spec.base} must be told the shared columns: give `shared`.")
        return pretrain_on(spec, dataset, forms, shared, random_state, device)[0]


def pretrain_on(
    spec: Spec,
    table: Dataset,
    forms: dict[str, Form],
    shared: Sequence[str] = (),
    seed: int = 0,
    device: str = "cpu",
) -> tuple[PretrainedModel, Table]:
    """Pre-train on a typed table, and also return its encoded training rows.

    For a method that reads those rows instead of pre-training, the model's state is empty.
    """
    instance, wanted = registry.ready(spec), table.safeguards
    labels = table.labels.rename(folded(table.labels.name))
    dataset = safeguards.screened(table.features, labels, forms, wanted)
    validation_rows, rows = divide(dataset, wanted)
    columns = _varying(dataset, rows)
    named = matching_columns(table.features, shared) if instance.knows_shared else set()
    shared = tuple(sorted(named & columns.keys()))
    frame = "frame" in instance.reads
    upstream, validation = (
        encode(dataset, columns, part, frame) for part in (rows, validation_rows)
    )
    if reason := instance.unsupported(upstream.take(np.arange(1))):
        raise Unsupported(reason)
    context = Context(seed, device, validation, shared=shared)
    with generators_restored(), safe_threads():
        state = calling.pretrain(instance, upstream, context) if pretrains(instance) else {}
    # The fields of a method that `transfer` wraps are not the parameters that make it again.
    parameters = instance.model_dump(mode="json") if pretrains(instance) else dict(spec.parameters)
    target_scale = Scale(*scale_of(upstream))
    # The next table comes from elsewhere, and may have another decimal mark or date order.
    forms = {name: Form(form.kind, form.unit) for name, form in forms.items() if name in columns}
    told = shared if instance.knows_shared else None
    model = PretrainedModel(
        spec.target, parameters, columns, dataset.target, target_scale, state, forms, told
    )
    return model, upstream


def matched_forms(forms: dict[str, Form], rules: dict[str, ColumnRule]) -> dict[str, Form]:
    """Follow the matches. A column that is converted no longer has its old form."""
    old = paired_names([str(rule.column) for rule in rules.values()], forms)
    return {name: form for name, form in forms.items() if name not in old.values()} | {
        name: forms[old[rule.column]]
        for name, rule in rules.items()
        if rule.column in old and rule.only_renames
    }


def _varying(dataset: Dataset, rows: Index) -> Encoding:
    """Learn the encoding of the columns that vary. The next table may bring the others as new."""
    columns = {
        name: rule
        for name, rule in learn(dataset, dataset.columns, rows).items()
        if (
            rule.deviation
            if isinstance(rule, Scale)
            else dataset.features[name].iloc[rows].nunique(dropna=False) > 1
        )
    }
    if not columns:
        raise InputError("Every column of X is constant, so there is nothing to pre-train on.")
    return columns
