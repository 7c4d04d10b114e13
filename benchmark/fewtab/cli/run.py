"""`fewtab run`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from fewtab.cli import options
from fewtab.config.limits import MAX_COUNT, MAX_REPEATS


def run(
    experiment: options.Experiment,
    dataset: Annotated[
        list[str] | None,
        Option(
            "--dataset",
            "-d",
            help="Repeatable: a name, group:NAME, a file, openml:ID, openml:task:ID or "
            "openml:suite:ID.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="Repeatable: svm, 'tabtoken[beta=0]', module:Class or file.py:Class.",
        ),
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeatable: run only this setting of the experiment."),
    ] = None,
    target: Annotated[str | None, Option(help="The column to predict in your own table.")] = None,
    task: options.Task = None,
    upstream: Annotated[str | None, Option(help="Another table to pre-train on.")] = None,
    upstream_target: options.UpstreamTarget = None,
    upstream_task: options.UpstreamTask = None,
    same_target: options.SameTarget = False,
    match: options.Match = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    drop: options.Drop = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    sheet: options.Sheet = None,
    metric: options.Metrics = None,
    profile: Annotated[
        options.Profile,
        Option(help="paper is the published protocol, and study runs its sizes over repeats."),
    ] = "laptop",
    repeats: Annotated[
        int | None,
        Option(
            min=1, max=MAX_REPEATS, help="Splits, each with its own support sets and pre-training."
        ),
    ] = None,
    seeds: Annotated[
        int | None, Option(min=1, max=MAX_COUNT, help="Seeds for each support set.")
    ] = None,
    subsets: Annotated[
        int | None, Option(min=1, max=MAX_COUNT, help="The number of support sets.")
    ] = None,
    shots: Annotated[
        list[int] | None, Option(min=1, help="Repeatable: rows per class in a support set.")
    ] = None,
    score_on: Annotated[
        Literal["test", "validation"],
        Option(help="validation leaves the test rows untouched, for developing a method."),
    ] = "test",
    group: options.Group = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN|none", help="Test on the rows that are latest in this column."),
    ] = None,
    keep: options.Keep = None,
    group_duplicates: options.GroupDuplicates = None,
    trials: Annotated[
        int | None, Option(min=1, max=MAX_COUNT, help="Trials for each tuned method.")
    ] = None,
    base_seed: Annotated[int, Option(help="Changes the methods' seeds, never a split.")] = 0,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    executor: options.Executor = "local",
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Run only part I of N, which `fewtab merge` joins again."),
    ] = None,
    time_limit: options.TimeLimit = 6 * 3600,
    pdb: Annotated[
        bool, Option("--pdb", help="Run in one process, and debug the first failure.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Recompute what is stored or cached.")] = False,
    replace: Annotated[
        bool, Option("--replace", help="Delete the other stored runs of these cells.")
    ] = False,
    revalidate: Annotated[
        bool,
        Option(
            "--revalidate",
            help="Rerun a sample of each stale cell, and keep the cell if it agrees.",
        ),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only count the runs, and estimate their time.")
    ] = False,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Run what is missing, store it, and write the report."""
    from fewtab.config.options import Request

    reading = {
        "target": target,
        "task": task,
        "categorical": categorical,
        "numeric": numeric,
        "drop": drop,
        "decimal": decimal,
        "date_order": date_order,
        "sheet": sheet,
    }
    request = Request(
        experiment=experiment,
        datasets=tuple(dataset or ()),
        methods=tuple(method or ()),
        settings=tuple(setting or ()),
        metrics=tuple(metric or ()),
        profile=profile,
        repeats=repeats,
        seeds=seeds,
        subsets=subsets,
        shots=tuple(shots or ()),
        score_on=score_on,
        group_duplicates=group_duplicates,
        group=group,
        time=time,
        keep=tuple(keep or ()),
        same_target=same_target,
        match=tuple(match or ()),
        trials=trials,
        base_seed=base_seed,
        device=device,
        jobs=jobs,
        executor=executor,
        shard=shard,
        time_limit=time_limit,
        pdb=pdb,
        fresh=fresh,
        replace=replace,
        revalidate=revalidate,
        results=results,
        reading={key: value for key, value in reading.items() if value is not None},
        upstream=upstream,
        upstream_target=upstream_target,
        upstream_task=upstream_task,
    )
    if dry_run:
        from fewtab.cli.dry_run import lines

        print(*lines(request), sep="\n")
    else:
        from fewtab.cli.running import carry_out

        carry_out(request, reports)
