"""Divides a command's runs into parts of about equal cost, for `--shard`.

Each shard works the division out for itself, so it may depend only on the command, the experiment
and fewtab's version. It never looks at data, results, the cache, devices or installed packages.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from fewtab.config.limits import MAX_COUNT
from fewtab.config.options import Request
from fewtab.planning.cells import PlannedCell
from fewtab.planning.outlines import Outline
from fewtab.results.runs import RunId
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

#: Support sets are dealt out in blocks of this many, so that networks still train in stacks.
BLOCK = 30


class Shard(NamedTuple):
    number: int  # from 1
    total: int


class Unit(NamedTuple):
    """Runs that go to one shard together. A part of their id that they differ in is 0."""

    group: int
    repeat: int
    seed: int
    block: int


def requested(request: Request) -> Shard | None:
    """Parse the request's `I/N`, and refuse the options that need whole cells."""
    if request.shard is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", request.shard)
    if not (match and 1 <= int(match[1]) <= int(match[2]) <= MAX_COUNT):
        raise InputError(
            f"--shard takes I/N, such as 2/8, and not {request.shard!r}. I counts from 1 to N, "
            f"and N is at most {MAX_COUNT:,}."
        )
    if request.replace or request.revalidate:
        option = "--replace" if request.replace else "--revalidate"
        raise InputError(f"{option} acts on whole cells, which --shard divides. Leave one out.")
    return Shard(int(match[1]), int(match[2]))


class Division:
    """Gives every run of the outlined cells to one of `total` shards."""

    def __init__(self, outlines: Sequence[Outline], total: int) -> None:
        self.total = total
        groups = defaultdict(list)
        for outline in outlines:
            groups[outline.group].append(outline)
        self._groups = list(groups.values())
        self._numbers = {one.address: i for i, group in enumerate(self._groups) for one in group}
        self._joins_seeds = [any(one.joins_seeds for one in group) for group in self._groups]
        self._shards = self._deal()

    @property
    def name(self) -> str:
        """A digest that is equal for shards that divide the runs in the same way."""
        return digest(sorted(self._numbers.items()), sorted(self._shards.items()), self.total)[:6]

    def part(self, cells: Iterable[PlannedCell], number: int) -> list[PlannedCell]:
        """Return the cells with only one shard's runs, and without the cells that it lacks."""
        found = []
        for planned in cells:
            group = self._numbers[planned.cell.address]
            runs = [run for run in planned.runs if self._shard(group, run.id) == number]
            finished = [planned.finished[run.id] for run in runs if run.id in planned.finished]
            if runs:
                found.append(replace(planned, runs=runs, finished={r.id: r for r in finished}))
        return found

    def _unit(self, group: int, run: RunId) -> Unit:
        first = self._groups[group][0]
        if self._joins_seeds[group]:
            return Unit(group, run.repeat, 0, 0)
        block = 0 if first.pretrains else run.subset // (1 if first.slow else BLOCK)
        return Unit(group, run.repeat, run.seed, block)

    def _shard(self, group: int, run: RunId) -> int:
        """Return a run's shard. Those that only the data reveals, such as folds, take turns."""
        unit = self._unit(group, run)
        if (shard := self._shards.get(unit)) is None:
            shard = self._shards[Unit(group, 0, 0, 0)] + unit.repeat + unit.seed + unit.block
        return shard % self.total + 1

    def _costs(self, group: int) -> Counter[Unit]:
        """Return the cost of a group's units in whole microseconds, which add up exactly."""
        costs, pretrained = Counter[Unit](), set()
        for outline in self._groups[group]:
            for run in map(RunId._make, product(*map(range, outline.counts))):
                unit = self._unit(group, run)
                costs[unit] += outline.run_cost + (0 if any(run[1:]) else outline.search_cost)
                if (key := (run.repeat, 0 if outline.shares else run.seed)) not in pretrained:
                    pretrained.add(key)
                    costs[unit] += outline.pretraining_cost
        return costs

    def _deal(self) -> dict[Unit, int]:
        """Give out the costliest unit first, each time to the shard that has the least.

        A group of doubtful cost is spread evenly by itself, so that a wrong guess, or its absence
        from a machine, affects all shards alike.
        """
        pools: list[Counter[Unit]] = [Counter()]
        for group, outlines in enumerate(self._groups):
            if any(outline.doubtful for outline in outlines):
                pools.append(self._costs(group))
            else:
                pools[0].update(self._costs(group))
        shards, loads = {}, [0] * self.total
        for pool in [pools[0], *sorted(pools[1:], key=lambda pool: -max(pool.values()))]:
            heap = sorted((0, load, shard) for shard, load in enumerate(loads))
            for unit, cost in pool.most_common():
                in_pool, _, shard = heap[0]
                shards[unit] = shard
                loads[shard] += cost
                heapq.heapreplace(heap, (in_pool + cost, loads[shard], shard))
        return shards
