"""Pairs the columns of two tables by their names and values."""

from collections.abc import Sequence

from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import paired_names
from fewtab.datasets.user.matching import names, values
from fewtab.datasets.user.matching.profiles import Profile

#: A pair's score is the similarity of its names plus that of its values, each from 0 to 1.
MIN_SCORE, MIN_NAME = 1.2, 0.45
#: Names that are this similar are proposed, even if the values have shifted.
SURE_NAME = 0.85
#: Distinctive values count for as much as this similarity of the names.
DISTINCTIVE = 0.5
#: Comparing more pairs of columns than this would take too long.
MOST_PAIRS = 100_000


def propose(old: Sequence[Profile], new: Sequence[Profile]) -> dict[str, ColumnRule]:
    """Propose a rule for each new column that seems to be an old one under another name or coding.

    Each column is in at most one pair. Columns of one name are paired only with each other.
    """
    ours, theirs = ({column.name: column for column in side} for side in (old, new))
    proposals = {}
    for name, other in paired_names(ours, theirs).items():
        fit = values.fit(ours.pop(name), theirs.pop(other))
        if fit and not fit.rule.only_renames:
            proposals[other] = fit.rule
    if len(ours) * len(theirs) > MOST_PAIRS:
        return proposals
    scored = [(*_scored(a, b), b.name) for a in ours.values() for b in theirs.values()]
    for _, rule, name in sorted(scored, key=lambda pair: -pair[0]):
        if rule and rule.column in ours and name in theirs:
            proposals[name] = rule
            del ours[str(rule.column)], theirs[name]
    return proposals


def _scored(old: Profile, new: Profile) -> tuple[float, ColumnRule | None]:
    by_name = names.similarity(old.name, new.name)
    if by_name < MIN_NAME and old.numeric and new.numeric and not values.are_one_measure(old, new):
        return 0, None
    if not (fit := values.fit(old, new)):
        return 0, None
    by_name = max(by_name, DISTINCTIVE) if fit.distinctive else by_name
    score = by_name + fit.score
    is_likely = by_name >= SURE_NAME or (by_name >= MIN_NAME and score >= MIN_SCORE)
    return score, fit.rule if is_likely else None
