"""The ratings by every stored metric, with methods down and metrics across."""

from collections.abc import Iterator, Sequence

from fewtab.analysis import gaps
from fewtab.analysis.leaderboard import Leaderboard, Part, Ranking
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.reporting.document import Block, Grid, Text, Title, flags_in, plain_row
from fewtab.reporting.formatting import marks_sentence
from fewtab.reporting.pages.rated import grids, sentences

TITLE = "Ratings by each metric"
BALANCED = (
    "These support sets are balanced, which hides how common each class is. Accuracy, log loss and "
    "calibration then reward a guess at that, and are fair only where rows are drawn at random."
)


def first(part: Part, link: str) -> Iterator[Block]:
    """Show one part's ratings on the first page. `link` leads to those of all parts."""
    if len(columns := _columns(part)) > 1:
        yield Title(f"{part.title}: {TITLE.lower()}", 2)
        yield Text(f"The highest is in bold. {_caveat(part)}".strip())
        yield _ratings(part, columns)._replace(name=TITLE)
        yield Text("See every track, with the gaps.", link=link)


def page(parts: Sequence[Part]) -> Iterator[Block]:
    made = []
    for part in parts:
        if len(columns := _columns(part)) > 1:
            made += [_ratings(part, columns), _gaps(part, columns)]
            yield Title(f"{part.title}: {sentences.scope(part.board, part.shown)}", 2)
            yield from (Text(_caveat(part)), Title("Ratings", 3), made[-2])
            yield from (Title("Gaps to each metric's leader", 3), made[-1])
    if made:
        yield Text(
            f"Each metric has its own matches, and its highest rating is in bold. {sentences.GAP} "
            f"{marks_sentence(flags_in(*made))}".strip()
        )
        yield Text(
            "With --metric NAME, a report also gives the intervals of that metric's ratings."
        )


def _columns(part: Part) -> list[tuple[Leaderboard, Ranking]]:
    analysis = part.board.analysis
    names = dict.fromkeys([*BUILT_IN, *(metric.name for metric in analysis.asked)])
    found = (part.by(analysis.metric(name), intervals=False) for name in names)
    return [one for one in found if one]


def _caveat(part: Part) -> str:
    tasks = [task for task in part.shown.tasks if task.column.task != "regression"]
    return BALANCED * any(task.table.is_balanced for task in tasks)


def _ratings(part: Part, columns: list[tuple[Leaderboard, Ranking]]) -> Grid:
    header, body = ["Method"], []
    for board, shown in columns:
        anchor = f" ({board.label(board.anchor)} = 1000)" * (board.anchor != part.board.anchor)
        header.append(shown.metrics[0].title + anchor)
    for method in (m for m in grids.rows(part.board, part.shown) if m in part.board.methods):
        cells = [
            grids.rated(board, shown, method, False)._replace(bold=method in shown.leaders())
            for board, shown in columns
        ]
        body.append([Text(part.board.label(method)), *cells])
    return Grid(header, [*body, plain_row("Tasks", *(str(one.datasets) for _, one in columns))])


def _gaps(part: Part, columns: list[tuple[Leaderboard, Ranking]]) -> Grid:
    found = [one for column in columns for one in gaps.to_leader(*column)]
    body = [
        grids.styled(part.board, m, [Text(part.board.label(m)), *(grids.gap(g, m) for g in found)])
        for m in grids.rows(part.board, part.shown)
    ]
    return Grid(["Method", *map(grids.gap_title, found)], body)
