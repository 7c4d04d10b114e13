"""Which cells can be compared, and the verdicts on a paper's claims that follow from them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fewtab.config.description import Claim
from fewtab.results.cell import Cell
from fewtab.results.schema import Heading
from fewtab.statistics.cells import Scores
from fewtab.statistics.paired import Comparison, compare, holm

VERDICTS = {1: "supported", 0: "inconclusive", -1: "contradicted"}
UNTESTED = "not tested"


class Verdict(NamedTuple):
    """The answer to one claim on one dataset. `word` is one of `VERDICTS`, or `UNTESTED`."""

    claim: Claim
    better: str
    worse: str
    dataset: str
    comparison: Comparison | None
    word: str


def anchor(
    cells: Sequence[Cell], heading: Heading, baseline: str | None, latest_split: str | None
) -> Cell:
    """Choose the cell that the others on its dataset must match.

    Args:
        cells: One dataset's cells in one setting, in the table's order.
        heading: The setting.
        baseline: The method that the others are tested against.
        latest_split: For a user's table, which may have been edited, the split last run.

    Returns:
        A cell of the present protocol and data if there is one: the baseline's, or else the first.
    """
    return min(
        cells,
        key=lambda cell: (
            cell.protocol != heading.protocol,
            cell.split != latest_split,
            cell.method != baseline,
        ),
    )


def can_pair(cell: Cell, anchor: Cell, heading: Heading) -> bool:
    """Say whether a cell can enter paired tests, which use the repeats that both cells have.

    Args:
        cell: Any cell on the anchor's dataset.
        anchor: From `anchor`.
        heading: The setting.

    Returns:
        Whether it follows the setting's protocol, and has a repeat on the anchor's split of it.
    """
    return cell.protocol == heading.protocol and bool(_splits(cell) & _splits(anchor))


def can_rank(cell: Cell, anchor: Cell, heading: Heading) -> bool:
    """Say whether a cell's mean can be set beside the anchor's, with no luck of the draw between.

    Args:
        cell: One for which `can_pair` holds.
        anchor: From `anchor`.
        heading: The setting.

    Returns:
        Whether both scored on the same splits and training rows. Subsets draw those rows where
        there are support sets, and seeds do elsewhere.
    """
    repeats = [{run.repeat for run in side.scored} for side in (cell, anchor)]
    if _splits(cell) != _splits(anchor) or (all(repeats) and repeats[0] != repeats[1]):
        return False
    if cell.reference or (not heading.support_sets and (cell.seedless or anchor.seedless)):
        return True
    return _draws(cell, heading) == _draws(anchor, heading)


def judge(
    claims: Iterable[Claim], scores_of: Callable[[Claim, str, str], Scores | None]
) -> list[Verdict]:
    """Test claims. Holm's family is every one of them, tested or not, so a plugin moves no verdict.

    Args:
        claims: All of an experiment's claims.
        scores_of: From a claim, a dataset and a method to its scores in the claim's metric. None
            where it has none that can be paired, or ran on only a sample of the dataset.

    Returns:
        A verdict for each claim, pair of methods and dataset, in the order declared.

    >>> claim = Claim(setting="5-shot", better=["a"], worse=["b", "c"], datasets=["iris"])
    >>> runs = {"a": [0.9, 0.8, 0.9], "b": [0.5, 0.41, 0.49]}
    >>> scores = {
    ...     method: Scores("accuracy", {(i, 0): value for i, value in enumerate(values)}, 3)
    ...     for method, values in runs.items()
    ... }
    >>> [verdict.word for verdict in judge([claim], lambda _, dataset, name: scores.get(name))]
    ['supported', 'not tested']
    """
    untested = [
        Verdict(claim, better, worse, dataset, None, UNTESTED)
        for claim in claims
        for better, worse, dataset in claim.comparisons()
    ]
    tests = []
    for verdict in untested:
        first = scores_of(verdict.claim, verdict.dataset, verdict.better)
        second = scores_of(verdict.claim, verdict.dataset, verdict.worse)
        tests.append(compare(first, second) if first and second else None)
    p = holm({i: test.difference.p() if test else 1.0 for i, test in enumerate(tests)})
    return [
        verdict._replace(comparison=test, word=VERDICTS[test.winner(p[i])]) if test else verdict
        for i, (verdict, test) in enumerate(zip(untested, tests, strict=True))
    ]


def _splits(cell: Cell) -> set[tuple[int, str]]:
    return {(number, repeat.split) for number, repeat in cell.repeats.items()}


def _draws(cell: Cell, heading: Heading) -> set[tuple[int, int]]:
    if heading.support_sets:
        return {(run.repeat, run.subset) for run in cell.runs}
    return {(run.repeat, run.seed) for run in cell.runs}
