"""A rated report as pages: a short first one, and a folder of details."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fewtab.reporting import coverage, formats, table_files
from fewtab.reporting.document import Block, Bullets, Grid, Text, Title
from fewtab.reporting.latex import files
from fewtab.reporting.page_files import details_folder, replace_details, replace_page
from fewtab.reporting.rated import details, grids, overview, sentences
from fewtab.reporting.rated.leaderboard import Leaderboard, Selection
from fewtab.reporting.rated.leaderboards import Leaderboards
from fewtab.reporting.sections import further_views, section
from fewtab.reporting.table_files import file_name, plain
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.utils.words import counted

#: Longer cautions are only on the page of notes.
MOST_WORDS_OF_CAUTION = 80

#: For a terminal: by its title, each table and the text below it.
Headlines = dict[str, tuple[Grid, str]]


def write(boards: Leaderboards, opening: list[Block], path: Path) -> tuple[Headlines, Path | None]:
    """Write the pages, with their pictures and their tables as files.

    Args:
        boards: They must have scores.
        opening: The top of the first page.
        path: That page's file.

    Returns:
        What to print, and for a view the folder of its LaTeX. The full report has none, as no
        paper has room for a column a dataset.
    """
    board, views = boards.leading, boards.views
    pages, links, more = _details(boards, path)
    status = " ".join(sentences.status(board, boards.every))
    cautions = _cautions(views, boards.every)
    first = [
        *overview.answers(board),
        *([Text(status, bold=True)] if status else []),
        *coverage.outdated(list(boards.every)),
        *overview.rating_plot(board, path.with_name(f"{path.stem}-ratings.png")),
        *overview.rankings(board),
        *([Bullets(cautions)] if cautions else []),
        *overview.situations(board, links),
        *overview.cost_plot(board, path.with_name(f"{path.stem}-cost.png")),
        *section("Details", more, 2),
    ]
    nested = [_demoted(block) for blocks in pages.values() for block in blocks]
    table_files.write([*first, *nested], path.with_name(f"{path.stem}-tables"))
    for_papers = [
        files.Setting(view, [*further_views(views, view, [[m] for m in views.asked])], {})
        for view in (board.views if boards.choice else ())
    ]
    files.write(for_papers, latex := path.with_name(f"{path.stem}-latex"))
    replace_details(path, pages)
    replace_page(path, formats.markdown([*opening, *first]))
    headlines = _headlines({"": board} | boards.further, [status, *cautions])
    return headlines, latex if for_papers else None


def _details(
    boards: Leaderboards, path: Path
) -> tuple[dict[str, list[Block]], dict[Selection, str], list[Text]]:
    """The pages by file name, the link to each selection's, and those that close the first page."""
    board, folder, pages = boards.leading, details_folder(path), dict[str, list[Block]]()

    def linked(name: str, title: str, blocks: Iterable[Block]) -> Text:
        back = Text(boards.views.results.description.title, link=f"../{path.name}")
        pages[f"{name}.md"] = [Title(title, 1), back, *blocks]
        return Text(title, link=f"{folder.name}/{name}.md")

    links, more = {}, []
    for track in board.tracks:
        title = board.track_title(track)
        for setting in board.settings(track):
            name, selection = f"{plain(title)}-{file_name(setting)}", Selection(track, setting)
            blocks = details.setting_page(board, selection, folder / f"{name}.png")
            links[selection] = linked(name, f"{title}, {setting}", blocks).link
        if board.selected(Selection(track)):
            blocks = details.track_page(board, track)
            more.append(linked(plain(title), f"{title}: all ratings and win rates", blocks))
            links[Selection(track)] = more[-1].link
    for title, other in boards.further.items():
        content = [*overview.answers(other), *overview.rankings(other)]
        more.append(linked(f"metric-{file_name(title)}", f"Ratings by {title}", content))
    if evidence := list(details.evidence_page(boards.views, board.views, folder)):
        more.append(linked("figures", "Verdicts and figures", evidence))
    more.append(
        linked("notes", "Notes and credits", details.notes_page(boards.views, boards.every))
    )
    return pages, links, more


def _demoted(block: Block) -> Block:
    return block._replace(level=block.level + 1) if isinstance(block, Title) else block


def _cautions(views: Views, every: Sequence[View]) -> list[str]:
    found = details.cautions(views, every)
    if sum(len(text.split()) for text in found) <= MOST_WORDS_OF_CAUTION:
        return found
    return [f"The page of notes has {counted(len(found), 'caution')} on scores or tables."]


def _headlines(boards: dict[str, Leaderboard], closing: list[str]) -> Headlines:
    found = {}
    for metric, board in boards.items():
        for title, selection in overview.selections(board).items():
            shown = board.preferred(selection)
            name = ", ".join(filter(None, [title, sentences.scope(board, shown), metric]))
            grid = grids.for_terminal(overview.table(board, selection))
            found[name] = grid, sentences.answer(board, shown)
    legend = sentences.legend(boards[""], [grid for grid, _ in found.values()])
    name, (grid, answer) = found.popitem()
    return found | {name: (grid, f"{answer}\n\n{' '.join(filter(None, [legend, *closing]))}")}
