"""What all pictures share."""

import inspect
import io
import math
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from fewtab.reporting.plots import fonts
from fewtab.utils.disk import write_atomically
from fewtab.utils.hashing import digest

# Okabe and Ito's palette for colour blindness, and a grey. Each series has its own shape too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888"]
MARKERS = "osD^vP*Xph<>"
GRID_COLOUR = "#E5E5E5"
LEGEND_HEIGHT = 0.5  # inches


def style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def save(
    path: Path,
    draw: Callable[..., None],
    *content: object,
    layout: Literal["constrained"] | None = "constrained",
) -> None:
    """Drawing is slow, so a picture holds a digest of what it shows, and is redrawn on change."""
    code = [Path(file).read_bytes() for file in (__file__, inspect.getfile(draw))]
    stamp = digest(content, code)
    if path.is_file() and stamp.encode() in path.read_bytes():
        return
    import matplotlib.style
    from matplotlib.figure import Figure

    characters = frozenset(character for character in repr(content) if not character.isascii())
    ours = {"text.parse_math": False, "font.size": 9, "font.family": fonts.families(characters)}
    # From matplotlib's defaults, so that a user's own style changes no picture.
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", fonts.WARNINGS)
        figure, picture = Figure(layout=layout), io.BytesIO()
        draw(figure, *content)
        figure.savefig(
            picture, format="png", dpi=130, metadata={"Software": None, "Comment": stamp}
        )
    write_atomically(path, picture.getvalue())


def panels(
    figure: Any,
    count: int,
    size: tuple[float, float],
    margin: float = 0,
    most: int = 4,
    **options: Any,
) -> list[Any]:
    """`count` panels of `size` inches, in even rows of `most` at the most."""
    rows = math.ceil(count / most)
    columns = math.ceil(count / rows)
    figure.set_size_inches(max(margin + size[0] * columns, 6.5), LEGEND_HEIGHT + rows * size[1])
    grid = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for position, axes in enumerate(grid):
        axes.set_visible(position < count)
        axes.grid(color=GRID_COLOUR)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    return list(grid[:count])


def legend(figure: Any, handles: Mapping[str, Any], place: str = "outside lower center") -> None:
    if handles:
        figure.legend(handles.values(), handles.keys(), loc=place, ncols=3, frameon=False)
