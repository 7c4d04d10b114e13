"""The page on how the runs were made: notes, departures, tuning, cost, data and provenance."""

from collections.abc import Iterator

from fewtab.analysis import coverage, records
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.reporting import formatting
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, plain_row, section
from fewtab.reporting.pages import paper, scores
from fewtab.reporting.places import file_name
from fewtab.reporting.plots import training
from fewtab.utils.hashing import digest
from fewtab.utils.words import capitalised, listed


def page(analysis: Analysis, by_setting: bool = True) -> Iterator[Block]:
    """Without `by_setting`, it has one list of the datasets and no tables for each setting."""
    description = analysis.description
    notes = [*description.notes, *scores.cautions(analysis, analysis.tables)]
    notes += [text for table in analysis.tables for text in formatting.further_reading(table)]
    if choice := description.found_by_comparison.get(analysis.profile):
        notes.append(f"{choice}, which this profile uses, {paper.FOUND}")
    yield from section("Notes", [Bullets([*dict.fromkeys(notes + records.warnings(analysis))])], 2)
    due = coverage.due(analysis)
    missing = {table: [key for one, key in due if one is table] for table, _ in due}
    lists = {
        "Runs that are still due": [
            f"{capitalised(table.setting)}: {coverage.places(table, keys)}."
            for table, keys in missing.items()
        ],
        "Cells that are stored more than once": records.remarks(analysis),
        f"How this profile departs from {_standard(analysis)}": records.departures(analysis),
        "Runs without a score, or with a remark": records.messages(analysis),
    }
    for title, items in lists.items():
        yield from section(title, [Bullets(items)], 2)
    drawn: set[str] = set()
    for table in analysis.tables if by_setting else ():
        blocks = section("Tuning", _tuning(table)) + section("Cost", _costs(table))
        blocks += section("Data", data(table)) + section("Training curves", _curves(table, drawn))
        yield from section(capitalised(table.setting), blocks, 2)
    columns = {name: one for table in analysis.tables for name, one in table.columns.items()}
    rows = [
        plain_row(one.title, name, one.task, one.family, one.credit)
        for name, one in columns.items()
    ]
    credits = [Grid(["Dataset", "Name", "Task", "Family", "Source"], rows, words=5)] * bool(rows)
    yield from section("Datasets and credits", credits, 2)
    yield from section("Provenance", [Bullets([*records.provenance(analysis)])], 2)


def has_paper(analysis: Analysis) -> bool:
    about = analysis.description
    return bool(
        about.published or about.published_data or (about.part_of and not about.rated_against)
    )


def data(table: Table) -> Iterator[Block]:
    """Show quantities down and datasets across, with a paper's figure where it gives one."""
    ours = {
        name: {**column.facts, **{kind: f"{count:,}" for kind, count in column.sizes.items()}}
        for name, column in table.columns.items()
    }
    sources = (one for one in table.description.published_data if one.setting == table.setting)
    theirs = {kind: row for one in sources for kind, row in one.figures.items()}

    def entry(kind: str, name: str) -> str:
        text = ours[name].get(kind, formatting.NOTHING)
        return f"{text} ({theirs[kind][name]})" if name in theirs.get(kind, ()) else text

    kinds = dict.fromkeys(kind for column in ours.values() for kind in column)
    rows = [plain_row(kind.capitalize(), *(entry(kind, name) for name in ours)) for kind in kinds]
    yield Grid(["Dataset", *map(table.title, ours)], rows)
    text = f"The counts are from our {'first split' if table.repeated else 'splits'}."
    yield Text(text + " The paper's figures are in brackets." * bool(theirs))


def how_tuned(table: Table) -> list[str]:
    """Say how the hyperparameters were chosen. The list is empty where none were."""
    found, sentences = [*records.searches(table)], []
    validation = "on the first seed's validation rows"
    if table.heading.support_sets:
        validation = f"{scores.HOW_TUNED['validation']}, by the mean over the first support sets"
    if budgets := sorted({one.trials for one in found if one.repeat is None}):
        how = f"for each run {scores.HOW_TUNED['support']}, in up to five folds"
        trials = listed(map(str, budgets), "or")
        sentences.append(f"Hyperparameters are chosen {how}, from at most {trials} trials.")
    if budgets := sorted({one.trials for one in found if one.repeat is not None}):
        how = f"{'in each repeat ' * table.repeated}{validation}"
        trials = listed(map(str, budgets), "or")
        sentences.append(f"Hyperparameters are chosen {how}, from {trials} trials each.")
        sentences += ["The budgets differ, so this comparison is not even."] * (len(budgets) > 1)
    tuned = {one.key[1] for one in found}
    if tuned and (others := [table.label(name) for name in table.compared if name not in tuned]):
        sentences.append(f"We do not tune {listed(others, 'or')}.")
    return sentences


def _standard(analysis: Analysis) -> str:
    return "the paper's protocol" if has_paper(analysis) else "fewtab's defaults"


def _tuning(table: Table) -> Iterator[Block]:
    rows = [
        plain_row(
            table.label(method),
            table.title(dataset) + f", repeat {repeat}" * (table.repeated and repeat is not None),
            chosen,
            f"{trials}{f' ({failed} failed)' * bool(failed)}",
        )
        for (dataset, method), repeat, trials, failed, chosen in records.searches(table)
    ]
    if rows:
        yield Text(" ".join(how_tuned(table)))
        yield Grid(["Method", "Dataset", "Parameters", "Trials"], rows, words=3)


def _costs(table: Table) -> Iterator[Block]:
    def entry(dataset: str, method: str) -> Text:
        if not (found := table.scored.get((dataset, method))):
            return Text(formatting.NOTHING)
        return Text(formatting.seconds(found.runs.seconds) + " (GPU)" * found.runs.on_gpu)

    if table.compared and not table.description.only_data:
        header = ["Method", *map(table.title, table.datasets)]
        yield scores.grid(table, entry, table.compared)._replace(header=header)
        yield Text("Each cell gives one worker's seconds to tune, pre-train, fit and score once.")


def _curves(table: Table, drawn: set[str]) -> Iterator[Block]:
    """Settings often share their pre-training, which is `drawn` for the first of them only."""
    for stage, (title, _) in training.STAGES.items():
        if found := records.logged(table, stage):
            plot = training.plot(table, stage, found)
            if (content := digest(plot.content)) not in drawn:
                drawn.add(content)
                name, note = (
                    f"{stage}-{file_name(table.setting)}",
                    training.caption(table, stage, found),
                )
                yield Picture(name, f"{title} curves", plot, note)
