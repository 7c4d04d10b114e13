"""A table's result in a few sentences."""

import math
from collections import Counter
from collections.abc import Iterator

from fewtab.reporting import claims
from fewtab.reporting.document import Text
from fewtab.reporting.view import View
from fewtab.statistics.verdicts import Verdict
from fewtab.utils.words import counted, listed


def lead(view: View, verdicts: list[Verdict]) -> Text:
    sentences = list(_best(view))
    tested = [key for key, (_, p) in view.comparisons.items() if not math.isnan(p)]
    if compared := [key for key in tested if key[0] not in view.copies]:
        winners = Counter(map(view.winner, compared))
        sentences.append(
            f"Of {counted(len(compared), 'comparison')}, {view.label(view.against)} "
            f"wins {winners[-1]} and loses {winners[1]} significantly."
        )
    here = [verdict for verdict in verdicts if verdict.case.claim.setting == view.setting]
    for group, members in claims.groups(here).items():
        subject = f"Claims, {group.name}" if group.name else "Claims"
        sentences.append(f"{subject}: {claims.tally(members)}.")
    return Text(" ".join(filter(None, [*sentences, _references(view)])))


def _references(view: View) -> str:
    """Where reference rows are ahead of every method, and of the one compared to, or nothing."""
    groups = {"every method": view.compared}
    if view.against in view.compared and len(view.compared) > 1:
        groups[view.label(view.against)] = [view.against]
    found = [
        f"ahead of {title}: {counts}"
        for title, methods in groups.items()
        if (counts := _ahead(view, methods))
    ]
    if not found:
        return ""
    total = counted(len(view.distinct_datasets), "dataset")
    return f"Out of {total}, these reference rows are {'; and these '.join(found)}."


def _best(view: View) -> Iterator[str]:
    if view.standing and len(view.standing.datasets) > 1:
        ranks, count = view.standing.ranks, len(view.standing.datasets)
        first = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        sentence = f"Best mean rank of {len(ranks)} methods over {count} datasets: "
        sentence += f"{listed([*map(view.label, first)])} ({ranks[first[0]]:.1f})"
        if view.against in ranks and view.against not in first:
            sentence += f"; {view.label(view.against)} has {ranks[view.against]:.1f}"
        yield f"{sentence}."
    elif len(view.compared) > 1:
        for dataset in view.distinct_datasets:
            if best := [view.label(name) for name in view.best(dataset, view.compared)]:
                yield f"Best mean on {view.title(dataset)}: {listed(best)}."


def _ahead(view: View, methods: list[str]) -> str:
    def is_decided(dataset: str) -> bool:
        keys = {(dataset, method) for method in methods} & view.contenders.keys()
        return bool(view.best(dataset, methods) or (keys and keys <= view.failed))

    scored = [*filter(is_decided, view.distinct_datasets)]
    counts = {
        name: sum(view.best(dataset, [name, *methods]) == [name] for dataset in scored)
        for name in view.methods
        if name in view.references
    }
    return listed([f"{view.label(name)} on {count}" for name, count in counts.items() if count])
