"""What the page shows for every choice of its filters. The browser computes no statistic."""

import math
import re
from itertools import product
from typing import Any, NamedTuple

from fewtab.analysis.leaderboard import Leaderboard, Ranking, Subset
from fewtab.analysis.selection import Analysis
from fewtab.analysis.tasks import Task
from fewtab.reporting.document import Grid, Text
from fewtab.reporting.formatting import READS
from fewtab.reporting.pages import scores
from fewtab.reporting.pages.rated import grids, sentences

Json = dict[str, Any]


class Filter(NamedTuple):
    label: str
    #: Each option's text and value.
    options: list[tuple[str, Any]]
    initial: int = 0


def content(analysis: Analysis) -> Json:
    """`choices` has an entry for each combination of options but the last filter's, as `0,2,1,0`.

    The last filter is on what a method may read, and only hides methods.
    """
    by_setting = _boards(analysis)
    distinct = list({id(board): board for board in by_setting.values()}.values())
    filters, reading = _filters(by_setting), _reading(distinct)
    rankings: dict[int, Json] = {}
    choices = {}
    for options in product(*(enumerate(one.options) for one in filters)):
        selection = Subset(*(value for _, (_, value) in options))
        board = by_setting[selection.setting]
        if selected := {*map(id, board.selected(selection))}:
            shown = board.ranking(selection)
            if id(shown) not in rankings:
                rankings[id(shown)] = _ranking(board, shown, reading)
            choices[",".join(str(index) for index, _ in options)] = {
                "board": distinct.index(board),
                "ranking": list(rankings).index(id(shown)),
                "tasks": [i for i, task in enumerate(board.tasks) if id(task) in selected],
            }
    return {
        "filters": [
            {"label": label, "options": [text for text, _ in options], "initial": initial}
            for label, options, initial in (*filters, reading)
        ],
        "hidden": [hidden for _, hidden in reading.options],
        "choices": choices,
        "rankings": list(rankings.values()),
        "boards": [_board(board) for board in distinct],
        "notes": [*analysis.description.notes, *scores.cautions(analysis, analysis.tables)],
    }


def _boards(analysis: Analysis) -> dict[str | None, Leaderboard]:
    """By setting. Only a rated experiment has settings that are meant to be taken together."""
    scored = analysis.tables
    if not analysis.description.rated_against:
        return {table.setting: Leaderboard(analysis, [table]) for table in scored}
    settings: list[str | None] = [table.setting for table in scored]
    return dict.fromkeys(
        [None, *settings] if len(settings) > 1 else settings, Leaderboard(analysis)
    )


def _filters(by_setting: dict[str | None, Leaderboard]) -> list[Filter]:
    """In the order of `Subset`. At first they select what the Markdown report leads with."""
    first = next(iter(by_setting.values()))
    tasks = [task for board in by_setting.values() for task in board.tasks]
    tracks = [*dict.fromkeys(track for board in by_setting.values() for track in board.tracks)]
    kinds = sorted({task.column.task for task in tasks} - {""})
    parts = [("Held-out", True), ("Development", False)]
    parts = [part for part in parts if any(task.held_out == part[1] for task in tasks)]
    are_shots = all(re.fullmatch(r"\d+-shot", name) for name in by_setting if name)

    def with_all(options: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        return [("All", None), *(options if len(options) > 1 else ())]

    setting = next(iter(by_setting))
    track = next((t for t in tracks if first.selected(Subset(t, setting))), tracks[0])
    held_out = first.ranking(Subset(track, setting, held_out=True)).ratings.methods
    return [
        Filter(
            "Track",
            with_all([(t.name, t) for t in tracks]),
            tracks.index(track) + 1 if tracks[1:] else 0,
        ),
        Filter("Shots" if are_shots else "Setting", [(name or "All", name) for name in by_setting]),
        Filter("Task type", with_all([(kind.capitalize(), kind) for kind in kinds])),
        Filter("Tasks", with_all(parts), 1 if held_out and parts[1:] else 0),
    ]


def _reading(boards: list[Leaderboard]) -> Filter:
    """Each option's value is the methods that it hides."""
    readers: dict[str, list[str]] = {}
    for board in boards:
        for method, reads in board.reads.items():
            for name in reads:
                readers.setdefault(name, []).append(method)
    options: list[tuple[str, Any]] = [("Anything", [])]
    if len(readers) > 1:
        options += [(f"Not {READS.get(n, n)}", readers[n]) for n in sorted(readers)]
    if readers:
        every = sorted({method for methods in readers.values() for method in methods})
        options.append(("Only training rows and a checkpoint", every))
    return Filter("May read when fitting", options)


def _ranking(board: Leaderboard, shown: Ranking, reading: Filter) -> Json:
    grid, rated = grids.ranking(board, shown), list(shown.ratings.methods)
    points = [
        {"method": method, "label": board.label(method), "mark": "*" * one.partial}
        | {key: _finite(value) for key, value in zip(("rating", "low", "high"), one, strict=False)}
        | {"seconds": shown.seconds.get(method)}
        for method, one in shown.ratings.methods.items()
        if not math.isnan(one.elo)
    ]
    views = {task.table.setting: task.table for task in shown.tasks}.values()
    remarks = dict.fromkeys(text for table in views for text in scores.conditions(table))
    return {
        "answers": [_answer(board, shown, hidden) for _, hidden in reading.options],
        "table": _table(grid, rows=grids.rows(board, shown)),
        "legend": " ".join([sentences.legend(board, [grid]), *remarks]),
        "points": points,
        "winRates": _table(grids.win_rates(board, shown), rows=rated, columns=[None, *rated]),
    }


def _answer(board: Leaderboard, shown: Ranking, hidden: list[str]) -> str:
    kept = {name: rating for name, rating in shown.ratings.methods.items() if name not in hidden}
    if len(kept) == len(shown.ratings.methods):
        return sentences.answer(board, shown)
    if not kept:
        return "Every rated method reads more than that."
    answer = sentences.answer(board, shown._replace(ratings=shown.ratings._replace(methods=kept)))
    return f"{answer} This is among the methods shown. Hidden ones still count as opponents."


def _board(board: Leaderboard) -> Json:
    methods = grids.methods_on(board, board.tasks)
    grid = grids.task_scores(board, board.tasks, methods)
    legend = sentences.task_legend(board.tasks, grid)
    grid.header.insert(1, "Setting")
    for row, task in zip(grid.rows, board.tasks, strict=True):
        row.insert(1, Text(task.table.setting))
    return {
        "status": " ".join(sentences.status(board)),
        "anchor": board.label(board.anchor),
        "methods": board.methods,
        "table": _table(grid, columns=[None, None, None, *methods]),
        "legend": legend,
        "tasks": [_task(board, task) for task in board.tasks],
    }


def _task(board: Leaderboard, task: Task) -> Json:
    credit, kind = task.column.credit, task.column.task.capitalize()
    sizes = [f"{count:,} {name}" for name, count in task.column.sizes.items()]
    return {
        "title": f"{grids.task_title(task)}, {task.table.setting}",
        "about": f"{'; '.join(filter(None, [kind, *sizes]))}. Source: {credit}",
        "table": _table(grids.task_details(board, task), rows=grids.methods_on(board, [task])),
    }


def _table(
    grid: Grid, rows: list[str] | None = None, columns: list[str | None] | None = None
) -> Json:
    """`rows` and `columns` name the method of each, so that it can be hidden."""
    cells = [
        [
            [entry.text, "best" if entry.bold else "reference" if entry.italic else ""]
            for entry in row
        ]
        for row in grid.rows
    ]
    return {"header": grid.header, "cells": cells, "rows": rows, "columns": columns}


def _finite(value: object) -> object:
    """JSON has no NaN."""
    return None if isinstance(value, float) and math.isnan(value) else value
