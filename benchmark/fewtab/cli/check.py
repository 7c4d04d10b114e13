"""`fewtab check`."""

import os
from typing import Annotated

import typer
from typer import Argument

from fewtab.utils.threads import ONE_THREAD


def check(
    method: Annotated[str, Argument(help="The method, named as for `fewtab run --method`.")],
) -> None:
    """Try a method on small tables, and say where it breaks the contract."""
    os.environ.update(ONE_THREAD)  # as in a run, and before NumPy or torch is imported
    from fewtab import checking

    failed = 0
    for title, state, detail in checking.check(method):
        print(f"{state:<9}{title}{f': {detail}' if detail else ''}", flush=True)
        failed += state == "FAILED"
    print(f"{method} failed {failed} of the checks." if failed else f"{method} passed.")
    raise typer.Exit(bool(failed))
