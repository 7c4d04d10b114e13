"""What a reader must know to trust a table: its lead, limits, gaps and provenance."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta

from fewtab.reporting.document import Block, Bullets, Text, Title, counted, listed
from fewtab.reporting.papers import UNTESTED, VERDICTS, Verdict
from fewtab.reporting.view import View
from fewtab.results.schema import Cell, Results


def lead(view: View, verdicts: list[Verdict]) -> Text:
    """The result in a few sentences."""
    sentences = []
    if view.standing and len(view.standing.datasets) > 1:
        ranks, count = view.standing.ranks, len(view.standing.datasets)
        first = [name for name, rank in ranks.items() if rank == min(ranks.values())]
        sentence = f"Best mean rank of {len(ranks)} methods over {count} datasets: "
        sentence += f"{listed([*map(view.label, first)])} ({ranks[first[0]]:.1f})"
        if view.against in ranks and view.against not in first:
            sentence += f"; {view.label(view.against)} has {ranks[view.against]:.1f}"
        sentences.append(f"{sentence}.")
    elif len(view.rivals) > 1:
        for dataset in view.datasets:
            best = [view.label(name) for name in view.best(dataset, view.rivals)]
            sentences += [f"Best mean on {view.title(dataset)}: {listed(best)}."] * bool(best)
    if view.comparisons:
        winners = Counter(map(view.winner, view.comparisons))
        sentences.append(
            f"Of {counted(len(view.comparisons), 'comparison')}, {view.label(view.against)} "
            f"wins {winners[-1]} and loses {winners[1]} significantly."
        )
    if words := Counter(v.word for v in verdicts if v.claim.setting == view.setting):
        tally = [f"{words[word]} {word}" for word in (*VERDICTS.values(), UNTESTED) if words[word]]
        sentences.append(f"Claims: {listed(tally)}.")
    return Text(" ".join(filter(None, [*sentences, references(view)])))


def references(view: View) -> str:
    """Where reference rows are ahead of every method, and of the one compared to, or nothing."""
    groups = {"every method": view.rivals}
    if view.against in view.rivals and len(view.rivals) > 1:
        groups[view.label(view.against)] = [view.against]
    found = [
        f"ahead of {title}: {counts}"
        for title, rivals in groups.items()
        if (counts := _ahead(view, rivals))
    ]
    total = counted(len(view.datasets), "dataset")
    return f"Out of {total}, these reference rows are {'; and these '.join(found)}." * bool(found)


def _ahead(view: View, rivals: list[str]) -> str:
    scored = [d for d in view.datasets if view.best(d, rivals)]
    counts = {
        name: sum(view.best(dataset, [name, *rivals]) == [name] for dataset in scored)
        for name in view.methods
        if name in view.references
    }
    return listed([f"{view.label(name)} on {count}" for name, count in counts.items() if count])


def closing(results: Results, views: list[View]) -> Iterator[Block]:
    scored = [cell for cell in results.cells if any(run.status == "ok" for run in cell.runs)]
    yield Title("Notes", 2)
    conditions = "Intervals and tests are conditional on each dataset's one set of test rows"
    if any(map(_shares_a_checkpoint, scored)):
        conditions += ", and on the checkpoint where seeds share one"
    warnings = dict.fromkeys(warning for cell in scored for warning in cell.warnings)
    limits = [] if results.description.only_data else [f"{conditions}."]
    yield Bullets([*results.description.notes, *limits, *warnings])

    ways = departures(results, views)
    yield Title(f"Profile: {results.profile}", 3)
    yield Text(
        "It departs from the paper's protocol in these ways:"
        if ways
        else "It follows the paper's protocol."
    )
    if ways:
        yield Bullets(ways)
    if gaps := _gaps(views):
        yield Title("Runs without a score, or with a remark", 3)
        yield Bullets(gaps)
    if scored:
        yield Title("Provenance", 3)
        yield Bullets(_provenance(scored))


def _shares_a_checkpoint(cell: Cell) -> bool:
    return bool(cell.made_by.get("conditions", {}).get("shared_pretraining"))


def departures(results: Results, views: list[View]) -> list[str]:
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    everywhere: dict[str, None] = {}
    for view in views:
        for key, scores in view.scores.items():
            cell, (seeds, subsets) = view.cells[key], results.paper_counts
            own = list(cell.departures)
            counts = len({run.seed for run in cell.runs}), len({run.subset for run in cell.runs})
            if counts[0] != seeds and not scores.seedless:
                own.append(f"{counted(counts[0], 'seed')}, not {seeds}")
            if counts[1] != subsets and view.few_shot and not cell.reference:
                own.append(f"{counted(counts[1], 'support set')}, not {subsets}")
            if _shares_a_checkpoint(cell):
                own.append("one pre-training for all seeds, not one each")
            if base := cell.made_by["conditions"]["base_seed"]:
                own.append(f"base seed {base}")
            for departure in own:
                found[departure][view.label(cell.method)] = None
            if unused := cell.sizes.get("unused test rows"):
                total = cell.sizes["test rows"] + unused
                everywhere[
                    f"{view.title(cell.dataset)}: {total - unused:,} of {total:,} test rows."
                ] = None
            if unused := cell.sizes.get("unused upstream rows"):
                used = cell.sizes["upstream rows"]
                line = f"{view.title(cell.dataset)}: {used:,} of {used + unused:,} upstream rows."
                everywhere[line] = None
            if cell.sample and not cell.warnings:
                everywhere[f"{view.title(cell.dataset)}: only part of the published dataset."] = (
                    None
                )
    by_methods: defaultdict[str, list[str]] = defaultdict(list)
    for departure, methods in found.items():
        by_methods[listed(sorted(methods))].append(departure)
    return [*(f"{names}: {'; '.join(ways)}." for names, ways in by_methods.items()), *everywhere]


def _gaps(views: list[View]) -> list[str]:
    lines = []
    for view in views:
        for (dataset, method), cell in view.cells.items():
            remarks = Counter((run.status, run.message.strip()) for run in cell.runs if run.message)
            for (status, message), count in remarks.items():
                where = f"{view.label(method)} on {view.title(dataset)} ({view.setting})"
                share = f"{count} of {counted(len(cell.runs), 'run')} {status}"
                last = message.splitlines()[-1]
                lines.append(
                    last
                    if status == "unavailable" or not cell.split
                    else f"{where}, {share}: {last}"
                )
    return list(dict.fromkeys(lines))


def _provenance(cells: list[Cell]) -> list[str]:
    methods: defaultdict[str, set[str]] = defaultdict(set)
    libraries: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for cell in cells:
        for o in cell.origins:
            line = f"fewtab {o.fewtab} (commit {o.commit}), {o.date}, on {o.hardware}"
            line += f", Python {o.python}"
            methods[line].add(cell.method)
            libraries[line] |= {f"{name} {v}": "" for name, v in cell.made_by["libraries"].items()}
    lines = [
        f"{listed(sorted(names))}: {line}, with {', '.join(sorted(libraries[line]))}."
        for line, names in sorted(methods.items())
    ]
    return [*lines, f"Time taken, summed over workers: {time_taken(cells)}."]


def time_taken(cells: list[Cell]) -> timedelta:
    trials = sum(trial.seconds for cell in cells for trial in cell.trials)
    pretrainings = dict(pair for cell in cells for pair in cell.checkpoints.values())
    seconds = (
        sum(run.seconds for cell in cells for run in cell.runs)
        + sum(pretrainings.values())
        + trials
    )
    return timedelta(seconds=round(seconds))
