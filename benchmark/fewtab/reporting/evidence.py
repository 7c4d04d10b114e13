"""The scores that can test a claim, or the reason that there are none."""

from fewtab.reporting.view import View, unavailable, unsupported
from fewtab.results.cell import Cell
from fewtab.statistics.verdicts import Case, Evidence, Obstacle


def evidence(view: View, case: Case) -> Evidence:
    """`view` is the claim's setting, in the claim's metric."""
    _, better, worse, dataset = case
    metric = view.metrics.get(dataset)
    if obstacle := _permanent(view, case) or _missing(view, case):
        return Evidence(metric, obstacle)
    return Evidence(metric, (view.contenders[dataset, better], view.contenders[dataset, worse]))


def _permanent(view: View, case: Case) -> Obstacle | None:
    """None of these depends on a score, or on how far the runs have come."""
    results, dataset, methods = view.results, case.dataset, (case.better, case.worse)
    cells = {method: view.cells.get((dataset, method)) for method in methods}
    pair = [cell for cell in cells.values() if cell]
    if any(cell.sample for cell in pair) or _lacks_data(view, dataset, pair):
        upstream = view.heading.protocol.get("upstream")
        source = f", with {upstream} upstream" if upstream else ""
        return Obstacle(f"The complete data was not at hand{source}", permanent=True)
    for method, cell in cells.items():
        if cell and unavailable(cell):
            return Obstacle("Its package or weights were not at hand", (method,), True)
        if cell and unsupported(cell):
            return Obstacle("It does not support the dataset", (method,), True)
        if not cell and not results.scope.repeats_of(dataset, method):
            whole = results.scope.dataset_repeats.get(dataset) == 0
            return Obstacle("The profile leaves it out", () if whole else (method,), True)
    for part in results.description.untestable:
        if part.profile == results.profile and (named := {*methods} & {*part.methods}):
            return Obstacle(part.because, tuple(sorted(named)), True)
    return None


def _lacks_data(view: View, dataset: str, pair: list[Cell]) -> bool:
    """Whether it could not be had, or only in part, as any method's cell on it may show."""
    if not all(map(unavailable, pair)):
        return False
    column = [cell for (name, _), cell in view.cells.items() if name == dataset]
    return bool(column) and all(cell.sample or unavailable(cell) for cell in column)


def _missing(view: View, case: Case) -> Obstacle | None:
    dataset, methods = case.dataset, (case.better, case.worse)
    cells = {method: view.cells.get((dataset, method)) for method in methods}
    if not any(cells.values()):
        return Obstacle("Not run")
    for method, cell in cells.items():
        if not cell or all(run.status == "pending" for run in cell.runs):
            return Obstacle("Not run", (method,))
        if (dataset, method) not in view.scores.keys() | view.failed:
            return Obstacle("No score", (method,))
    if apart := tuple(name for name in methods if (dataset, name) not in view.contenders):
        return Obstacle("Run on other data, splits or protocols", apart)
    return None
