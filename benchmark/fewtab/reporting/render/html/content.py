"""What the page shows for every choice of its filters. The browser computes no statistic."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from fewtab.analysis import gaps
from fewtab.analysis.leaderboard import Leaderboard, Ranking, Subset, pools
from fewtab.analysis.selection import Analysis
from fewtab.analysis.tasks import Task
from fewtab.reporting.document import Grid
from fewtab.reporting.formatting import READS
from fewtab.reporting.pages import scores
from fewtab.reporting.pages.rated import grids, sentences
from fewtab.utils.words import listed

Json = dict[str, Any]
#: A column has a name in the address, a sign (+1 if higher is better) and a number for each row.
Column = tuple[str, int, Mapping[str, float | None]]
#: For each option's name in the address, this has its text and its value.
Options = dict[str, tuple[str, Any]]


def content(analysis: Analysis) -> Json:
    """List in `choices` each combination of options that has something to show."""
    tables = analysis.tables
    by_setting: dict[str | None, Leaderboard]
    if analysis.description.rated_against:  # Only then are settings meant to be taken together.
        pooled = [Leaderboard(analysis, pool) for pool in pools(analysis)]
        by_setting = {None: pooled[0]} if len(pooled[0].tables) > 1 else {}
        by_setting |= {table.setting: board for board in pooled for table in board.tables}
    else:
        by_setting = {table.setting: Leaderboard(analysis, [table]) for table in tables}
    boards = [*dict.fromkeys(by_setting.values())]
    filters = [*_filters(by_setting)]
    rankings: dict[int, Json] = {}
    choices = []
    for chosen in product(*(one["options"].items() for one in filters)):
        *values, hidden = (value for _, (_, value) in chosen)
        board = by_setting[(subset := Subset(*values)).setting]
        tasks = board.selected(subset)
        tried = [method for method in grids.methods_on(board, tasks) if method not in hidden]
        if not tasks or (hidden and {*tried}.isdisjoint(board.methods)):
            continue
        shown, selected = board.ranking(subset), {*map(id, tasks)}
        rankings[id(shown)] = rankings.get(id(shown)) or _ranking(board, shown)
        ranked = dict.fromkeys([*(m for m in grids.rows(board, shown) if m in tried), *tried])
        choices.append(
            {
                "options": [name for name, _ in chosen],
                "board": boards.index(board),
                "ranking": [*rankings].index(id(shown)),
                "tasks": [i for i, task in enumerate(board.tasks) if id(task) in selected],
                "methods": sorted(ranked, key=board.references.__contains__),
                "answer": _answer(board, shown, hidden),
            }
        )
    return {
        "filters": [f | {"options": [(k, v[0]) for k, v in f["options"].items()]} for f in filters],
        "choices": choices,
        "rankings": [*rankings.values()],
        "boards": [_board(board, filters[-1]["options"]) for board in boards],
    }


def _filters(by_setting: dict[str | None, Leaderboard]) -> Iterator[Json]:
    """Yield a filter for each field of `Subset`, and then one whose values are methods to hide."""

    def menu(name: str, label: str, every: str, options: Options, initial: str = "all") -> Json:
        options = {"all": (every, None)} | (options if len(options) > 1 else {})
        return {"name": name, "label": label, "options": options, "initial": initial}

    boards, (setting, first) = [*dict.fromkeys(by_setting.values())], next(iter(by_setting.items()))
    tasks = [task for board in boards for task in board.tasks]
    tracks: Options = {t.name: (t.name, t) for board in boards for t in board.tracks}
    # The page opens with the selection that the Markdown report leads with.
    track = next((t for t in first.tracks if first.selected(Subset(t, setting))), None)
    yield menu("track", "Track", "All tracks", tracks, track.name if track else "all")
    label = "Shots" if all(re.fullmatch(r"\d+-shot", s) for s in by_setting if s) else "Setting"
    together = listed(table.setting for table in first.tables) if boards[1:] else "All settings"
    settings = {name or "all": (name or together, name) for name in by_setting}
    yield {"name": "setting", "label": label, "options": settings}
    kinds = sorted({task.column.task for task in tasks} - {""})
    yield menu("type", "Task type", "All types", {k: (k.capitalize(), k) for k in kinds})
    parts: Options = {"held-out": ("Held-out", True), "development": ("Development", False)}
    parts = parts if len({task.held_out for task in tasks}) > 1 else {}
    rated = first.ranking(Subset(track, setting, held_out=True)).ratings.methods
    yield menu("tasks", "Tasks", "All tasks", parts, "held-out" if rated else "all")
    reads = {(name, m) for board in boards for m, names in board.reads.items() for name in names}
    names, options = sorted({name for name, _ in reads}), {"all": ("All methods", set[str]())}
    for name in names if len(names) > 1 else ():
        readers = {method for read, method in reads if read == name}
        options[f"no-{name}"] = f"Methods that fit without {READS.get(name, name)}", readers
    if reads:
        options["rows-only"] = "Methods that fit on training rows only", {m for _, m in reads}
    yield {"name": "methods", "label": "Methods", "options": options}


def _ranking(board: Leaderboard, shown: Ranking) -> Json:
    grid, rated, rows = grids.ranking(board, shown), shown.ratings.methods, grids.rows(board, shown)
    signs = {task.measure: task.metric.sign for task in shown.tasks}
    columns: list[Column] = [
        ("rating", 1, {method: rating.elo for method, rating in rated.items()}),
        *(
            (f"{one.metric.name}-gap", one.metric.sign, {m: x.mean for m, x in one.methods.items()})
            for one in gaps.to_leader(board, shown)
        ),
        ("win-rate", 1, {method: rating.win_rate for method, rating in rated.items()}),
        ("rank", -1, shown.ratings.standing.ranks if shown.ratings.standing else {}),
        *((name, signs[name], means) for name, means in shown.means.items() if means),
        ("seconds", -1, shown.seconds),
        ("tasks", 1, {method: grids.task_count(shown, method) for method in rows}),
    ]
    wins = [(b, 1, {a: shown.ratings.win_rates.get((a, b)) for a in rows}) for b in rated]
    tables = dict.fromkeys(task.table for task in shown.tasks)
    remarks = dict.fromkeys(text for table in tables for text in scores.conditions(table))
    return {
        "table": _table(grid, rows, columns),
        "axis": grids.rating_title(shown.metrics),
        "legend": sentences.legend(board, [grid]),
        "remarks": " ".join(remarks),
        "pooled": len({task.track for task in shown.tasks}) > 1,
        "points": [
            {"method": m, "label": board.label(m), "mark": "*" * one.partial}
            | {"rating": round(one.elo, 1), "low": _finite(one.low), "high": _finite(one.high)}
            | {"seconds": float(f"{shown.seconds[m]:.3g}") if m in shown.seconds else None}
            for m, one in rated.items()
            if not math.isnan(one.elo)
        ],
        "winRates": _table(grids.win_rates(board, shown), [*rated], wins),
    }


def _answer(board: Leaderboard, shown: Ranking, hidden: set[str]) -> str:
    kept = {name: rating for name, rating in shown.ratings.methods.items() if name not in hidden}
    if len(kept) == len(shown.ratings.methods):
        return sentences.answer(board, shown)
    if not kept:
        return "None of these methods has a rating."
    answer = sentences.answer(board, shown._replace(ratings=shown.ratings._replace(methods=kept)))
    return f"{answer} The hidden methods still count as opponents."


def _board(board: Leaderboard, hiding: Options) -> Json:
    tasks = {f"{task.dataset} {task.table.setting}": task for task in board.tasks}
    methods = grids.methods_on(board, board.tasks)
    grid = grids.task_scores(board, board.tasks, methods)
    means = {m: {k: t.common_means.get(m) for k, t in tasks.items()} for m in methods}
    scored = Grid(["Task", *grid.header[2:]], [[row[0], *row[2:]] for row in grid.rows])
    table = _table(scored, [*tasks], [(method, 1, means[method]) for method in methods])
    kept = {name: {*board.methods} - hidden for name, (_, hidden) in hiding.items()}
    for row, task in zip(table["rows"], board.tasks, strict=True):
        row |= _task(board, task) | {"best": {k: sorted(task.best(kept[k])) for k in kept}}
    return {
        "status": " ".join(sentences.status(board)),
        "anchor": board.label(board.anchor),
        "table": table,
        "legend": sentences.task_legend(board.tasks, grid),
    }


def _task(board: Leaderboard, task: Task) -> Json:
    entries = {method: task.entry(method) for method in grids.methods_on(board, [task])}
    scored = {method: entry for method, entry in entries.items() if not entry.gap}
    columns: list[Column] = [
        ("score", task.metric.sign, {m: entry.summary.mean for m, entry in scored.items()}),
        ("repeats", 1, {m: entry.repeats for m, entry in scored.items()}),
        ("runs", 1, {m: entry.scored for m, entry in scored.items()}),
        ("seconds", -1, {m: entry.runs.seconds for m, entry in scored.items()}),
    ]
    sizes = [f"{count:,} {name}" for name, count in task.column.sizes.items()]
    facts = "; ".join(filter(None, [task.column.task.capitalize(), *sizes]))
    return {
        "title": f"{grids.task_title(task)}, {task.table.setting}",
        "subtitle": f"{task.table.setting}, {grids.measure(task)}",
        "sign": task.metric.sign,
        "about": f"{facts}. Source: {task.column.credit}",
        "details": _table(grids.task_details(board, task), [*entries], columns),
    }


def _table(grid: Grid, rows: list[str], columns: Sequence[Column]) -> Json:
    """Give a grid's rows and columns their names, and each cell the number that sorts it."""
    columns = [("name", -1, {}), *columns]
    heads = [(*column[:2], title) for column, title in zip(columns, grid.header, strict=True)]
    body = []
    for name, row in zip(rows, grid.rows, strict=True):
        numbers = (_finite(values.get(name)) for *_, values in columns)
        cells = [(cell.text, n, cell.italic) for cell, n in zip(row, numbers, strict=True)]
        body.append({"name": name, "cells": cells})
    return {"columns": heads, "rows": body}


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value
