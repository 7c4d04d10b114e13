"""Decides which columns the two tables share, and tells the user, with proposals for the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from fewtab.config.matches import flag_of, spelt_like, text_of
from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import folded, paired_names
from fewtab.datasets.dataset import levels_of
from fewtab.datasets.user.columns import Form
from fewtab.datasets.user.levels import matching_levels
from fewtab.datasets.user.matching import values
from fewtab.datasets.user.matching.profiles import TAIL, Profile, profile_of
from fewtab.datasets.user.matching.proposals import propose
from fewtab.datasets.user.partly_labelled import PartlyLabelled
from fewtab.sklearn_api.estimators import Learner
from fewtab.sklearn_api.predicting.upstream import Upstream, profiles_of
from fewtab.utils.errors import InputError
from fewtab.utils.words import abridged


@dataclass(frozen=True)
class Pairing:
    #: The old column for each shared column of the new table.
    shared: dict[str, str]
    #: The old columns that have a new column's name, each with the reason why it is not shared.
    apart: dict[str, str]
    proposals: dict[str, ColumnRule]
    #: The option that would make the two targets the same, if they are not and there is one.
    for_the_target: str | None


def pair(old: Upstream, new: PartlyLabelled, same_target: bool) -> Pairing:
    target = str(new.labels.name)
    stated = spelt_like(old.rules, [*new.features, target], new.name)
    ours = {profile.name: profile for profile in old.profiles}
    tail = 0 if old.is_saved else TAIL  # a saved model's means are of all values
    theirs = {profile.name: profile for profile in profiles_of(new.features, new.forms, tail)}
    shared, apart = {}, {}
    for name, other in paired_names(ours, theirs).items():
        forms = old.forms.get(name), new.forms.get(other)
        if reason := _why_apart(ours[name], theirs[other], *forms):
            apart[name] = reason
        else:
            shared[other] = name
    proposals = propose(
        [profile for name, profile in ours.items() if name not in old.rules],
        [profile for name, profile in theirs.items() if name not in stated],
    )
    labels = profile_of(new.labels, tail=tail)
    flag = None if target in stated else _for_the_target(old, labels, same_target)
    if same_target and not (labels.numeric or old.target.numeric or _agree(old.target, labels)):
        # The estimators would take 0 and 1 for the old classes in sorted order, which is a guess.
        raise InputError(
            f"--same-target needs the same classes, but {old.name} has "
            f"{abridged(old.target.levels)}, and {new.name} has {abridged(labels.levels)}. "
            f"Say which is which with {flag or 'the `values` of a --match'}."
        )
    return Pairing(shared, apart, proposals, flag)


def lines(pairing: Pairing, old: Upstream, new: PartlyLabelled) -> Iterator[str]:
    rest = [name for name in new.features.columns if name not in pairing.shared]
    unused = [one.name for one in old.profiles if one.name not in pairing.shared.values()]
    by_name = [name for name, other in pairing.shared.items() if other not in old.rules]
    yield f"The tables share {len(pairing.shared)} of {new.name}'s {new.features.shape[1]} columns."
    for title, names in [
        ("Matched by name", by_name),
        ("Matched by --match", [text_of(*match) for match in old.rules.items()]),
        (f"Only in {new.name}", rest),
        (f"Only in {old.name}", unused),
    ]:
        if names:
            yield f"  {title}: {abridged(names)}."
    for name, reason in pairing.apart.items():
        yield f"  The column {name} is not shared, as {reason}."
    flags = [*map(flag_of, pairing.proposals.items()), *filter(None, [pairing.for_the_target])]
    if flags:
        yield "These matches are guesses, and are not applied. Add the right ones to the command:"
        yield from (f"  {flag}" for flag in flags)


def afterwards(
    pairing: Pairing, old: Upstream, new: PartlyLabelled, fitted: Learner
) -> Iterator[str]:
    """Name the shared columns that pre-training left out, and the classes that it added."""
    used = paired_names(pairing.shared, fitted.shared_)
    if idle := [name for name in pairing.shared if name not in used]:
        yield f"Nothing is carried over for {abridged(idle)}, which pre-training left out."
    ours = levels_of(new.labels)
    if added := [name for name in getattr(fitted, "classes_", ()) if name not in ours]:
        yield (
            f"The predictions also have {old.name}'s classes that no labelled row has: "
            f"{abridged(added)}. To spell them otherwise, list them in the `values` of a --match."
        )


def _why_apart(old: Profile, new: Profile, before: Form | None, now: Form | None) -> str | None:
    if old.numeric and not new.numeric:
        return "it holds numbers in the old table, and categories in the new one"
    if new.numeric and not old.numeric and not new.is_empty:
        known = matching_levels(list(new.levels), list(old.levels))
        if not all(level.replace(".", "").isdigit() for level in old.levels) and not known:
            return "it holds categories in the old table, and numbers in the new one"
    if before and now and before.kind != now.kind:
        return f"it holds {before.kind} in the old table, and {now.kind} in the new one"
    if old.unit and new.unit and old.unit != new.unit:
        return f"it is in {old.unit!r} in the old table, and in {new.unit!r} in the new one"
    return None


def _agree(old: Profile, new: Profile) -> bool:
    """Say whether every new class is an old one."""
    return len(matching_levels(list(new.levels), list(old.levels))) == len(new.levels)


def _for_the_target(upstream: Upstream, new: Profile, same_target: bool) -> str | None:
    if (old := upstream.target).numeric != new.numeric:
        return None
    if not (new.numeric or _agree(old, new)):
        fit = values.fit(old, values.with_both_answers(new))
        return flag_of((new.name, fit.rule)) if fit and fit.rule.values else None
    if new.numeric and (fit := values.fit(old, new)) and fit.rule.is_scaled:
        # A saved model's target cannot be converted.
        return None if upstream.is_saved else flag_of((new.name, fit.rule))
    return None if same_target or folded(old.name) == folded(new.name) else "--same-target"
