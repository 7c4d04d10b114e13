"""What `fewtab run --dry-run` prints: the runs that are left, and the time that they will take."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

import loky

from fewtab.config.options import Request
from fewtab.execution.runner import Prepared, prepare
from fewtab.execution.speed import calibration_seconds
from fewtab.planning.estimate import Estimate, estimates
from fewtab.utils.words import counted, listed

#: An estimate is called rough if the nearest timing had to be scaled by more than this.
MAX_STRETCH = 10
WIDTH = 100


def lines(request: Request) -> Iterator[str]:
    prepared = prepare(request, offline=True)
    plan = prepared.plan
    total = sum(len(cell.runs) for cell in plan.cells)
    todo = sum(len(cell.todo) for cell in plan.cells)
    finished = (run for cell in plan.cells for run in cell.finished.values())
    lacking = sum(run.status == "unavailable" for run in finished)
    stored = total - todo - lacking
    yield f"{total} runs: {stored} stored, {todo} to run, {lacking} unavailable here."
    searches = [cell.recipe.tuning for cell in plan.cells for _ in cell.untuned_repeats]
    if trials := sum(tuning.trials for tuning in searches if tuning):
        yield f"Up to {trials} tuning trials come first."
    if todo and not request.revalidate:  # which makes only a few of these runs
        found = estimates(plan.cells, prepared.store, calibration_seconds(), request.fresh)
        yield from _totals(found, prepared, request)
        yield from _by_method([estimate for estimate in found if estimate.seconds is not None])
    for reason in plan.missing:
        yield f"Missing: {reason}"


def duration(seconds: float) -> str:
    """Write a time with no more digits than an estimate has.

    >>> [duration(seconds) for seconds in (0.2, 47.4, 754, 5400, 123456, 4e6)]
    ['<1 s', '47 s', '13 min', '1.5 h', '34 h', '1,100 h']
    """
    if seconds < 1:
        return "<1 s"
    unit, size = ("s", 1) if seconds < 99 else ("min", 60) if seconds < 3600 else ("h", 3600)
    return f"{float(f'{seconds / size:.2g}'):,.10g} {unit}"


def _totals(found: list[Estimate], prepared: Prepared, request: Request) -> Iterator[str]:
    untimed = [one for one in found if one.seconds is None]
    gpu = sum(one.seconds or 0 for one in found if one.planned.on_gpu)
    cpu = sum(one.seconds or 0 for one in found if not one.planned.on_gpu)
    if len(untimed) < len(found):
        runs = "The runs that have a timing" if untimed else "The remaining runs"
        time = "under a second" if cpu + gpu < 1 else f"about {duration(cpu + gpu)}"
        text = f"{runs} take {time} on one worker"
        cores = 1 if request.pdb else request.jobs or loky.cpu_count(only_physical_cores=True)
        gpus = len(prepared.devices.names) if gpu else 0
        if request.executor == "local" and cores + gpus > 1 and cpu + gpu >= 1:
            workers = [counted(n, kind) for n, kind in [(cores, "core"), (gpus, "GPU")] if n]
            shared = max(cpu / cores, gpu / max(gpus, 1))
            text += f", or {duration(shared)} if they keep {listed(workers)} busy"
        yield f"{text}."
    if gpu:
        on_gpu = (
            one for estimate in found if estimate.planned.on_gpu for one in estimate.predictions
        )
        names = sorted(name.partition(",")[0] for one in on_gpu for name in one.hardware)
        yield f"The GPU's share is as measured on {listed(names)}, and is not scaled to yours."
    if untimed:
        runs = counted(sum(len(one.planned.todo) for one in untimed), "run")
        yield _wrapped(f"There is no timing for {runs}: {_places(untimed, found)}.")
    rough = [one for one in found if any(p.stretch > MAX_STRETCH for p in one.predictions)]
    if rough := [one for one in rough if one.seconds is not None]:
        places = _places(rough, found)
        yield _wrapped(f"The estimate is rough where no stored timing is similar: {places}.")


def _by_method(found: list[Estimate]) -> Iterator[str]:
    times: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for estimate in found:
        cell = estimate.planned.cell
        times[cell.method][cell.dataset] += estimate.seconds or 0
    for method, datasets in sorted(times.items(), key=lambda pair: -sum(pair[1].values())):
        # A no-break space keeps each dataset on one line with its time.
        parts = (f"{name} {duration(s)}".replace(" ", "\xa0") for name, s in datasets.items())
        text = f"{method}: {duration(sum(datasets.values()))} ({', '.join(parts)})"
        yield _wrapped(text, "  ").replace("\xa0", " ")


def _places(some: Iterable[Estimate], every: Iterable[Estimate]) -> str:
    """Name the methods of some cells, and their datasets unless those are all of the method's."""
    whole = _datasets_by_method(every)
    return "; ".join(
        method if names == whole[method] else f"{method} on {listed(sorted(names))}"
        for method, names in _datasets_by_method(some).items()
    )


def _datasets_by_method(found: Iterable[Estimate]) -> dict[str, set[str]]:
    datasets = defaultdict(set)
    for cell in (estimate.planned.cell for estimate in found):
        datasets[cell.method].add(cell.dataset)
    return datasets


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=2 * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
