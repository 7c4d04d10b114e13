"""The old table or the saved model that `predict` learns from, matched with the new table."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fewtab.config.matches import parse_matches
from fewtab.config.recodings import ColumnRule
from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import OwnTable, paired_names
from fewtab.core.table import Table
from fewtab.datasets.dataset import Dataset, levels_of
from fewtab.datasets.leaks.guarding import guarded
from fewtab.datasets.leaks.overlap import FEWEST_TO_SPLIT, linked
from fewtab.datasets.recoding import matched
from fewtab.datasets.user import partly_labelled
from fewtab.datasets.user.columns import Form
from fewtab.datasets.user.levels import absent_levels, in_learnt_spelling
from fewtab.datasets.user.matching.profiles import TAIL, Profile, profile_of
from fewtab.datasets.user.partly_labelled import PartlyLabelled
from fewtab.datasets.user.upstream import spelt_as
from fewtab.plugins.specs import Spec
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.matching import matched_model
from fewtab.sklearn_api.pretraining import PretrainedModel, matched_forms, pretrain_on
from fewtab.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Upstream:
    """An old table or a saved model, after the user's matches."""

    name: str
    source: Dataset | PretrainedModel
    rules: dict[str, ColumnRule]
    profiles: list[Profile]
    target: Profile
    forms: dict[str, Form]
    #: The names of the old table's columns before the matches.
    columns: list[str]
    #: The rules that turn the new table's levels into a saved model's numbers.
    to_numbers: dict[str, ColumnRule]

    @property
    def is_saved(self) -> bool:
        return isinstance(self.source, PretrainedModel)

    def pretrained(
        self, spec: Spec, new: PartlyLabelled, apart: list[str]
    ) -> tuple[PretrainedModel, Table | None]:
        """Return the model and any old rows. The columns in `apart` are not shared."""
        taken = {*(profile.name for profile in self.profiles), *new.features}
        names = {name: f"{name} (upstream)" for name in apart}
        for name in taken.intersection(names.values()):
            raise InputError(f"Rename the column {name}, as fewtab needs that name.")
        if isinstance(model := self.source, PretrainedModel):
            columns = {names.get(name, name): rule for name, rule in model.columns.items()}
            return replace(model._with_columns(columns), forms={}), None
        labelled = new.labelled()
        every_row = replace(labelled, features=new.features)  # whose levels the old table takes
        if absent := absent_levels(levels_of(labelled.labels), model.target.classes):
            model = replace(model, labels=in_learnt_spelling(model.labels, absent)[0])
        old = spelt_as(replace(model, features=model.features.rename(columns=names)), every_row)
        old = _without_copies(old, labelled)
        old = replace(old, safeguards=partly_labelled.safeguards_for(old.features, old.safeguards))
        spelling = paired_names(self.forms, old.features.columns)
        forms = {spelling[name]: self.forms[name] for name in spelling}
        model, rows = pretrain_on(spec, old, forms, labelled.columns)
        return replace(model, forms={}), rows


def _without_copies(old: Dataset, labelled: Dataset) -> Dataset:
    """Leave out the old table's copies of the labelled rows, whose labels the folds must hide."""
    only_identifiers = Safeguards(group=NONE, time=NONE, group_duplicates=False)
    links = linked(guarded(old, only_identifiers), labelled, find_groups=False).ties.downstream
    if not links:
        return old
    kept = ~np.isin(*links[0])
    if kept.sum() < FEWEST_TO_SPLIT:
        raise InputError(
            f"{old.name} holds little but the labelled rows of {labelled.name}. Give another "
            "table as --upstream, or none."
        )
    frames.warn([
        f"{old.name}: {(~kept).sum():,} rows are copies of labelled rows of {labelled.name}. They "
        "are left out, as they would make the predictions look better than they are. To use them, "
        "give --no-group-duplicates."
    ])  # fmt: skip
    features, labels = old.features[kept].reset_index(drop=True), old.labels[kept]
    return replace(old, features=features, labels=labels.reset_index(drop=True))


def read_table(options: OwnTable, matches: tuple[str, ...]) -> Upstream:
    table, rules = partly_labelled.read(options), parse_matches(matches)
    old = table.labelled()
    if old.labels.nunique() < 2:
        raise InputError(f"{old.name} has only one value of {old.target.name}.")
    if lost := len(table.labels) - len(old.y):
        frames.warn([f"{old.name}: {lost:,} rows have no {old.target.name}, and are left out."])
    old = matched(old, rules) if rules else old
    frames.warn([*table.warnings, *old.warnings])
    forms = matched_forms(table.forms, rules)
    profiles = profiles_of(old.features, forms)
    return Upstream(
        old.name, old, rules, profiles, profile_of(old.labels), forms, table.columns, {}
    )


def read_model(path: Path, method: str | None, matches: tuple[str, ...]) -> Upstream:
    try:
        saved = PretrainedModel.load(path, method)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or 'no such file'}.") from error
    model, to_numbers = matched_model(saved, matches)
    profiles = [
        _profile(name, rule, model.forms.get(name, Form()).unit)
        for name, rule in model._shareable.items()
    ]
    target = _profile(model.target.name, model.target.classes or model.target_scale)
    rules = parse_matches(matches)
    return Upstream(path.name, model, rules, profiles, target, model.forms, [], to_numbers)


def profiles_of(
    features: pd.DataFrame, forms: dict[str, Form], tail: float = TAIL
) -> list[Profile]:
    return [profile_of(features[n], forms.get(n, Form()).unit, tail) for n in features.columns]


def _profile(name: str, rule: Scale | tuple[str, ...], unit: str = "") -> Profile:
    if isinstance(rule, Scale):
        return Profile(name, True, {}, rule.mean, rule.deviation, unit)
    return Profile(name, False, dict.fromkeys(rule, np.nan))
