"""The scores that can test a claim on one dataset, or the reason that there are none."""

from fewtab.analysis.entries import Flag, Gap
from fewtab.analysis.table import Table
from fewtab.statistics.verdicts import Case, Evidence, Obstacle

NO_DATA = "The complete data was not at hand"
NOT_RUN = "The runs have not been made"
#: No further run on this machine would remove these.
LASTING = {
    Gap.NO_WEIGHTS: "The weights were not at hand",
    Gap.NO_PACKAGE: "A package was not installed",
    Gap.UNSUPPORTED: "The method does not support the dataset",
}


def evidence(table: Table, case: Case) -> Evidence:
    """`table` is the claim's setting, in the claim's metric."""
    _, better, worse, dataset = case
    metric = table.metrics.get(dataset)
    if obstacle := _lasting(table, case) or _missing(table, case):
        return Evidence(metric, obstacle)
    return Evidence(metric, (table.contenders[dataset, better], table.contenders[dataset, worse]))


def _lasting(table: Table, case: Case) -> Obstacle | None:
    """Find an obstacle that depends neither on a score nor on how far the runs have come."""
    results, dataset = table.results, case.dataset
    entries = {method: table.entry(dataset, method) for method in (case.better, case.worse)}
    if table.lacks_data(dataset) or any(Flag.SAMPLE in one.flags for one in entries.values()):
        upstream = table.heading.protocol.get("upstream")
        return Obstacle(f"{NO_DATA}, with {upstream} upstream" if upstream else NO_DATA, (), True)
    for method, entry in entries.items():
        if entry.gap in LASTING:
            return Obstacle(LASTING[entry.gap], (method,), True)
        planned = results.scope.repeats_of(dataset, method, table.setting)
        if entry.gap is Gap.NOT_RUN and not planned:
            whole = results.scope.dataset_repeats.get(dataset) == 0
            return Obstacle("The profile leaves these runs out", () if whole else (method,), True)
    for part in results.description.untestable:
        if part.profile == results.profile and (named := {*entries} & {*part.methods}):
            return Obstacle(part.because, tuple(sorted(named)), True)
    return None


def _missing(table: Table, case: Case) -> Obstacle | None:
    gaps = {method: table.entry(case.dataset, method).gap for method in (case.better, case.worse)}
    if {*gaps.values()} == {Gap.NOT_RUN}:
        return Obstacle(NOT_RUN)
    for method, gap in gaps.items():
        if gap in (Gap.NOT_RUN, Gap.UNFINISHED):
            return Obstacle(NOT_RUN, (method,))
        if gap and (case.dataset, method) not in table.failed:
            return Obstacle("The runs have no score", (method,))
    if apart := tuple(name for name in gaps if (case.dataset, name) not in table.contenders):
        return Obstacle("The runs were made on other data, splits or protocols", apart)
    return None
