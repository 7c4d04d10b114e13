"""Carries out `fewtab predict`, from reading the files to writing the predictions."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from fewtab.config.matches import upstream_reading
from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import OwnTable, folded
from fewtab.core.method import pretrains
from fewtab.datasets.dataset import is_categorical
from fewtab.datasets.user import partly_labelled
from fewtab.datasets.user.inference import describe
from fewtab.datasets.user.partly_labelled import PartlyLabelled
from fewtab.evaluation.predictions import checked
from fewtab.plugins import registry, specs
from fewtab.protocols.preprocessing import columns_of
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.estimators import Classifier, Learner, Regressor
from fewtab.sklearn_api.matching import as_learnt
from fewtab.sklearn_api.predicting import output, pairing, upstream
from fewtab.sklearn_api.predicting.fitting import (
    WITH_OLD_TABLE,
    WITHOUT_OLD_TABLE,
    Verdict,
    fit_and_judge,
)
from fewtab.sklearn_api.predicting.quality import LEVEL
from fewtab.sklearn_api.predicting.summary import quality_lines
from fewtab.sklearn_api.predicting.upstream import Upstream
from fewtab.sklearn_api.pretraining import PretrainedModel
from fewtab.utils.errors import InputError, unknown
from fewtab.utils.words import abridged, counted

log = logging.getLogger(__name__)

VALUES_AT_ONCE = 1_000_000
#: How the estimators' advice reads on the command line.
OPTIONS = {
    r" ?If (it|y) is another( target)?, set same_target=False\.": "",
    r" With same_target=True they stand for those, in order\.": "",
    r"a model that was pre-trained on this target\.": (
        "an --upstream whose target has that class. If it is spelt otherwise there, give --match."
    ),
    r"spell each class as it was": "respell the old classes with --match",
    r"set same_target=True": "give --same-target",
    r"same_target is set": "--same-target is given",
    r"pre-train with task=\"(\w+)\"": r"give --task \1 and --upstream-task \1",
    r"set group_duplicates=False": "give --no-group-duplicates",
    r"set (group|time)=\"none\"": r"give --\1 none",
    r"`(keep|numeric|categorical|time)`": r"--\1",
    r"Drop it from X": "Leave it out with --drop",
    r"^y\b": "The target",
}


@dataclass(frozen=True)
class Order:
    table: OwnTable
    out: Path
    upstream: Path | None = None
    method: str | None = None
    upstream_target: str | None = None
    upstream_task: str | None = None
    same_target: bool = False
    match: tuple[str, ...] = ()

    @property
    def has_model(self) -> bool:
        return bool(self.upstream and self.upstream.suffix.lower() == ".safetensors")


def carry_out(order: Order) -> Iterator[str]:
    """Do the work, and yield each line for the user as soon as it is known."""
    output.check_destination(order.out, [order.table.source, order.upstream])
    _refuse_idle_options(order)
    name = order.method or (WITH_OLD_TABLE if order.upstream else WITHOUT_OLD_TABLE)
    spec = specs.parse(name)
    if not order.has_model:
        method = registry.available(spec).method
        if method.trains_on == "upstream-shared":
            raise InputError(
                f"{spec.base} is a reference row of `fewtab run`, and `predict` cannot fit it. To "
                "use trees with an old table, give -m stacked-trees."
            )
        if order.upstream and not (pretrains(method) or "upstream" in method.reads):
            log.warning("%s cannot learn from an old table, so --upstream is ignored.", spec.base)
            order = replace(order, upstream=None)
    with _as_a_command(order.upstream.name if order.upstream else ""):
        old = _read_upstream(order)
    with _as_a_command(order.table.source.name):
        new = partly_labelled.read(order.table, _usual_task(order, old))
        frames.warn(new.warnings)
    _refuse_unknown_columns(order.table, [*new.columns, *(old.columns if old else ())])
    if new.labels.notna().all():
        raise InputError(
            f"Every row of {new.name} has a {new.labels.name}, so there is nothing to predict. "
            "Add the rows to predict, and leave that field empty."
        )
    labelled = new.labelled()
    yield describe(labelled).replace(" rows. ", f" of {len(new.labels):,} rows have a label. ", 1)

    model, rows, why = None, None, ""
    if old:
        with _as_a_command(new.name):
            new = replace(new, features=as_learnt(new.features, old.to_numbers))
        paired = pairing.pair(old, new, order.same_target)
        yield from ("", *pairing.lines(paired, old, new))
        if isinstance(old.source, PretrainedModel) and not order.method:
            name, why = old.source.method, f", which pre-trained {old.name}"
    yield from ("", f"The method is {name}{why}.")
    if old:
        with _as_a_command(old.name):
            model, rows = old.pretrained(spec, new, list(paired.apart))

    learner = _learner(order, model or name, labelled.safeguards, new)
    features, labels = _with_dates(new), new.labels.astype(object).infer_objects()
    with _as_a_command(new.name):
        verdict = fit_and_judge(learner, features, labels, rows)
    if old:
        yield from pairing.afterwards(paired, old, new, learner)
    yield from ("", *quality_lines(verdict, name, len(labelled.y)))

    wanted = ["prediction", *_further_columns(learner)]
    names = output.free_names(wanted, new.raw.frame.columns)
    parts = _predictions(learner, features[labels.isna()], verdict, names)
    with _as_a_command(new.name):
        output.write(order.out, new, parts)
    written = counted(labels.isna().sum(), "row")
    yield from ("", f"{order.out} has {written}, with the new columns {abridged(names)}.")
    if isinstance(learner, Regressor) and verdict.errors:
        yield f"About {LEVEL:.0%} of the true values should lie between {names[1]} and {names[2]}."
    elif isinstance(learner, Regressor):
        yield "The intervals are left empty."


def _refuse_idle_options(order: Order) -> None:
    for name in ("upstream_target", "upstream_task", "same_target", "match"):
        for_tables = name.startswith("upstream")
        if getattr(order, name) and (not order.upstream or (for_tables and order.has_model)):
            need = "a table" if for_tables else "a table or a saved model"
            raise InputError(f"--{name.replace('_', '-')} needs {need} as --upstream.")


def _refuse_unknown_columns(options: OwnTable, columns: list[str]) -> None:
    roles = [name for name in (options.group, options.time) if name and name != NONE]
    for name in roles:
        if folded(name) in map(folded, options.drop):
            raise InputError(f"`predict` cannot group or order by {name}, which --drop leaves out.")
    for name in (*options.categorical, *options.numeric, *options.drop, *options.keep, *roles):
        if folded(name) not in map(folded, columns):
            raise unknown("column", name, set(columns))


def _read_upstream(order: Order) -> Upstream | None:
    if not order.upstream:
        return None
    if order.has_model:
        return upstream.read_model(order.upstream, order.method, order.match)
    stated = order.match, order.upstream_target, order.upstream_task
    reading = upstream_reading(order.table.model_dump(include={"target", "task"}), *stated)
    options = order.table.model_copy(update={"source": order.upstream, **reading})
    try:
        return upstream.read_table(options, order.match)
    except InputError as error:
        if options.target == order.table.target and f" {options.target!r}." in str(error):
            advice = "If the old table's target has another name, give --upstream-target."
            raise InputError(f"{error} {advice}") from error
        raise


def _usual_task(order: Order, old: Upstream | None) -> str | None:
    """Return the old target's task, if the new target is meant to be the same."""
    if old and (order.same_target or folded(old.target.name) == folded(order.table.target)):
        return "regression" if old.target.numeric else "classification"
    return None


def _learner(
    order: Order, method: str | PretrainedModel, safeguards: Safeguards, new: PartlyLabelled
) -> Learner:
    kind = Classifier if is_categorical(new.labels) else Regressor
    return kind(method, same_target=order.same_target or None, **safeguards.model_dump())


def _with_dates(table: PartlyLabelled) -> pd.DataFrame:
    """Turn days back into dates, which the safeguards treat differently from other numbers."""
    dates = {
        name: (table.features[name].to_numpy() * 86_400_000).round().astype("datetime64[ms]")
        for name, form in table.forms.items()
        if form.kind == "dates" and name in table.features
    }
    return table.features.assign(**dates)


def _further_columns(learner: Learner) -> list[str]:
    if isinstance(learner, Regressor):
        return ["prediction_low", "prediction_high"]
    kind = "probability" if hasattr(learner, "predict_proba") else "score"
    return [f"{kind}_{name}" for name in learner.classes_]


def _predictions(
    learner: Learner, rows: pd.DataFrame, verdict: Verdict, names: list[str]
) -> Iterator[pd.DataFrame]:
    """Predict the rows in parts, which bounds the memory, and show a bar on a terminal."""
    width = sum(column.size for column in columns_of(learner.columns_))
    size, console = max(VALUES_AT_ONCE // width, 100), Console(stderr=True)
    starts, hidden = range(0, len(rows), size), not console.is_terminal
    for start in track(starts, "Predicting", console=console, transient=True, disable=hidden):
        part = rows.iloc[start : start + size]
        with warnings.catch_warnings(action="ignore"):  # these rows were read with the others
            prediction, count = learner._predict(part)
        if isinstance(learner, Classifier):
            made = checked(prediction, count, len(learner.classes_))
            labels = learner.classes_[np.argsort(learner._order)[made.labels]]
            columns = [labels, *made.values[:, learner._order].round(6).T]
        else:
            values = checked(prediction, count, 0).values
            margin = verdict.errors.margin() if verdict.errors else np.nan
            columns = [values, values - margin, values + margin]
        yield pd.DataFrame(dict(zip(names, columns, strict=True)), part.index)


@contextmanager
def _as_a_command(table: str) -> Iterator[None]:
    """Give the estimators' warnings and errors in terms of this file and the command's options."""

    def reworded(message: object) -> str:
        text = str(message)
        for pattern, replacement in OPTIONS.items():
            text = re.sub(pattern, replacement, text)
        return re.sub(r"^X(?=:| is)|(?<=of )X\b", lambda _: table, text)

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: log.warning("%s", reworded(message))
        try:
            with frames.value_errors():
                yield
        except ValueError as error:
            raise InputError(reworded(error)) from error
