"""Tells the user how good the predictions are likely to be."""

from collections.abc import Iterator

from fewtab.sklearn_api.predicting.fitting import WITHOUT_OLD_TABLE, Verdict
from fewtab.sklearn_api.predicting.quality import LEVEL, Errors


def quality_lines(verdict: Verdict, method: str, rows: int) -> Iterator[str]:
    if not (verdict.errors and verdict.constant):
        yield f"The rows are too few to tell how good the predictions are, as {verdict.too_few}."
        return
    errors, classes = verdict.errors, verdict.errors.of_classes
    constant = "Always the commonest class" if classes else "Always the mean"
    shown = {method: errors, constant: verdict.constant}
    comparisons = [_compared(errors, verdict.constant, "a constant")]
    if alone := verdict.without_old_table:
        shown[f"Without the old table ({WITHOUT_OLD_TABLE})"] = alone
        comparisons.append(_compared(errors, alone, "learning without the old table"))
    score = "accuracy" if classes else "RMSE"
    yield f"Cross-validation on the {rows:,} labelled rows gives this {score}:"
    width = max(map(len, shown))
    for name, theirs in shown.items():
        estimate, low, high = (_number(x, classes) for x in theirs.interval())
        yield f"  {name:{width}}  {estimate} ({LEVEL:.0%} interval {low} to {high})"
    yield from comparisons
    yield "This holds only if the labelled rows are like the others, as a random sample is."


def _compared(errors: Errors, other: Errors, rival: str) -> str:
    if (better := errors.beats(other)) is None:
        return f"The rows are too few to tell whether the method beats {rival}."
    return f"The method {'beats' if better else 'does worse than'} {rival}."


def _number(value: float, is_share: bool) -> str:
    return f"{value:.2f}" if is_share else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
