"""What differs between a baseline and new results, besides their scores."""

from collections import defaultdict

from fewtab.results.cell import Cell
from fewtab.results.changes import changes
from fewtab.results.schema import Results
from fewtab.tracking.renaming import aligned
from fewtab.utils.words import listed

#: The attributes of an `Origin` that are compared, each with its name in a sentence.
ORIGINS = {
    "user_code": "Your commit",
    "release": "fewtab",
    "hardware": "The hardware",
    "python": "Python",
}


def differences(baseline: Results, results: Results) -> list[str]:
    """List how the code, libraries, data and machines differ, and for which methods."""
    baseline, results = aligned(baseline, results)
    old = {cell.address: cell for cell in baseline.cells if cell.recipe}
    pairs = [(old[c.address], c) for c in results.cells if c.recipe and c.address in old]
    methods: defaultdict[str, set[str]] = defaultdict(set)
    for before, now in pairs:
        in_the_key = changes(before, now, f"the data of {now.dataset}")
        for change in in_the_key + _changes_outside_the_key(before, now):
            methods[change].add(now.method)
    everyone = {now.method for _, now in pairs}
    lines = []
    for change, names in methods.items():
        who = "All methods" if names == everyone and len(names) > 1 else listed(sorted(names))
        lines.append(f"{who}: {change}.")
    had, has = ({cell.method for cell in side.cells} for side in (baseline, results))
    for names, side in [(had - has, "the baseline has"), (has - had, "the new results have")]:
        if names:
            lines.append(f"Only {side} {listed(sorted(names))}.")
    if shared := {now.method for before, now in pairs if _other_shared_checkpoint(before, now)}:
        lines.append(
            f"{listed(sorted(shared))}: the checkpoint that all seeds share differs from the "
            "baseline's. With only one checkpoint, the test cannot tell chance from a real change. "
            "To pre-train for each seed, set shared_pretraining = false."
        )
    for field, label in ORIGINS.items():
        was, new = (_origins(side, field) for side in (baseline, results))
        if was != new:
            lines.append(f"{label} was {was}, and is {new}.")
    return lines


def _changes_outside_the_key(old: Cell, new: Cell) -> list[str]:
    """List the changes that a cell's key ignores, so that only the gate checks them.

    These are patch releases of libraries, and edits to fewtab that raised no version.
    """
    if not (old.recipe and new.recipe and old.provenance.origins and new.provenance.origins):
        return []
    before, now = old.provenance.origins[-1], new.provenance.origins[-1]
    found = [
        f"{name} was {before.libraries[name]} and is {version}"
        for name, version in sorted(now.libraries.items())
        if before.libraries.get(name, version) != version
        and old.recipe.libraries.get(name) == new.recipe.libraries.get(name)
    ]
    # Results in format 1 digest the harness in different units, so their digests cannot be compared
    # with newer ones.
    harness = [
        {n for n in origin.modules if n.partition(".")[0] == "fewtab"} for origin in (before, now)
    ]
    if harness[0] == harness[1]:
        edited = sorted(name for name in harness[0] if before.modules[name] != now.modules[name])
        if edited:
            found.append(f"the files of {', '.join(edited)} were edited")
    return found


def _other_shared_checkpoint(old: Cell, new: Cell) -> bool:
    """Say whether a single checkpoint that all seeds share differs between the two cells.

    With several repeats this is False, since each repeat has its own checkpoint and the test allows
    for that variation.
    """
    if not (new.recipe and new.recipe.shared_pretraining):
        return False
    common = old.repeats.keys() & new.repeats.keys()
    if len(common) != 1:
        return False
    before, now = (
        {checkpoint.digest for checkpoint in cell.repeats[min(common)].pretrainings.values()}
        for cell in (old, new)
    )
    return before != now


def _origins(results: Results, field: str) -> str:
    origins = (origin for cell in results.cells for origin in cell.provenance.origins)
    return listed(sorted({getattr(origin, field) for origin in origins} - {""})) or "unknown"
