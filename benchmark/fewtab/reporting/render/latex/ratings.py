"""A table of ratings and gaps as a booktabs fragment, with its legend."""

from fewtab.analysis.leaderboard import Part
from fewtab.reporting.document import Text
from fewtab.reporting.pages.rated import grids, sentences
from fewtab.reporting.render.latex import layout, table
from fewtab.reporting.render.latex.document import cell
from fewtab.reporting.render.latex.text import escape
from fewtab.utils.words import listed


def fragment(part: Part, label: str) -> str:
    board, grid = part.board, grids.brief(part)
    tables = dict.fromkeys(task.table for task in part.shown.tasks)
    caption = (
        f"{part.title}: Bradley-Terry ratings on {sentences.scope(board, part.shown)} "
        f"({listed(one.setting for one in tables)}; fewtab's {board.analysis.profile} profile). "
        f"{sentences.legend(board, [grid])} {' '.join(sentences.status(board))}"
    )

    def entry(text: Text) -> table.Typeset:
        if not any(map(str.isdigit, text.text)):
            return table.Typeset(rf"\multicolumn{{2}}{{c}}{{{cell(text)}}}", 0)
        figure, space, rest = text.text.partition(" ")
        first, second = (cell(text._replace(text=one)) for one in (figure, rest))
        return table.Typeset(rf"{first} & {{\scriptsize{'~' * bool(space)}{second}}}", 0)

    names = [(row[0].text, row[0].italic) for row in grid.rows]
    headers = [(title, False) for title in grid.header[1:]]
    entries = [[*map(entry, row[1:])] for row in grid.rows]
    whole = layout.Block(range(len(names)), range(len(headers)))
    return table.FLOAT.substitute(
        environment="table*",
        title=escape(part.title),
        caption=escape(caption),
        label=label,
        blocks=table.tabular(whole, "Method", names, headers, entries),
    )
