"""The pages that a rated report links to, for a track and for each of its settings."""

from collections.abc import Iterator

from fewtab.analysis.leaderboard import Leaderboard, Ranking, Subset
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title, section
from fewtab.reporting.pages import scores
from fewtab.reporting.pages.rated import grids, sentences
from fewtab.reporting.plots import ranks


def page(board: Leaderboard, subset: Subset, name: str) -> Iterator[Block]:
    """Show a track over all its settings, or one of its settings with each task's scores."""
    blocks: list[Block] = []
    preferred, whole = board.preferred(subset), board.ranking(subset)
    for held_out, shown in (
        {None: whole} if preferred is whole else {True: preferred, None: whole}
    ).items():
        part, title = subset._replace(held_out=held_out), _title(board, shown)
        content: list[Block] = [Text(sentences.answer(board, shown)), grids.ranking(board, shown)]
        if subset.setting is None:
            settings = {one: part._replace(setting=one) for one in board.settings(subset.track)}
            content += section("By setting", _side_by_side(board, settings))
        kinds = {kind.capitalize(): part._replace(kind=kind) for kind in board.kinds}
        content += section("By task type", _side_by_side(board, kinds))
        if subset.setting is None and shown.ratings.methods:
            content += section(
                "Win rates of the row against the column", [grids.win_rates(board, shown)]
            )
        blocks += section(title, content, 2)
    yield from blocks
    yield Text(sentences.legend(board, [block for block in blocks if isinstance(block, Grid)]))
    if subset.setting is not None:
        tasks, standing = board.selected(subset), preferred.ratings.standing
        yield Bullets([*scores.conditions(tasks[0].table)])
        if standing and (plot := ranks.plot(board.label, standing)):
            text = f"The ranks are by {grids.rated_by(preferred.metrics)}"
            text += f", on {_title(board, preferred)}. {ranks.caption(standing)}"
            yield from (Title("Mean ranks", 2), Picture(name, "The mean ranks", plot, text))
        grid = grids.task_scores(board, tasks, grids.methods_on(board, tasks))
        yield from (Title("Each task", 2), grid._replace(name=f"{name} each task"))
        yield Text(sentences.task_legend(tasks, grid))


def _title(board: Leaderboard, shown: Ranking) -> str:
    families = "1 family" if shown.families == 1 else f"{shown.families} families"
    return f"{sentences.scope(board, shown)}, in {families}"


def _side_by_side(board: Leaderboard, subsets: dict[str, Subset]) -> list[Block]:
    rankings = {title: board.ranking(subset) for title, subset in subsets.items()}
    columns = {title: shown for title, shown in rankings.items() if shown.ratings.methods}
    return [grids.side_by_side(board, columns)] if len(columns) > 1 else []
