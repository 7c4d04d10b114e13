"""What all pictures share."""

import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fewtab.reporting.plots import fonts
from fewtab.utils.disk import write_atomically
from fewtab.utils.hashing import digest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Layout = Literal["constrained"] | None

# Okabe and Ito's palette for colour blindness, and a grey. Each series has its own shape too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888"]
MARKERS = "osD^vP*Xph<>"
GRID_COLOUR = "#E5E5E5"
LEGEND_HEIGHT = 0.5  # inches
DPI = 130
STAMP = "fewtab picture "
#: Raise this after changing how pictures are drawn, so that stored ones are drawn again.
LOOK = 1
#: For each format, the field that takes the stamp, and those that would differ from run to run.
METADATA = {
    ".png": ("Comment", ["Software"]),
    ".pdf": ("Keywords", ["Creator", "Producer", "CreationDate"]),
    ".svg": ("Identifier", ["Creator", "Date"]),
}
NOT_IN_XML = bytes(code for code in range(32) if chr(code) not in "\t\n\r")


def style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


class Plot(NamedTuple):
    """`draw(figure, *content)` draws it."""

    draw: Callable[..., None]
    content: tuple[object, ...]
    layout: Layout = "constrained"

    def save(self, path: Path) -> None:
        save(path, self.draw, *self.content, layout=self.layout)

    def figure(self) -> "Figure":
        from fewtab.reporting.plots.figure import Figure

        with _our_style(self.content):
            figure = Figure(layout=self.layout)
            self.draw(figure, *self.content)
        return figure


def save(
    path: Path, draw: Callable[..., None], *content: object, layout: Layout = "constrained"
) -> None:
    """Save a picture as PNG at `path`, and as PDF and SVG beside it.

    Drawing is slow, so each file holds a digest of what it shows, and is redrawn on change.
    """
    stamp = STAMP + digest(content, draw.__name__, LOOK)
    files = {suffix: path.with_suffix(suffix) for suffix in METADATA}
    stale = {suffix: file for suffix, file in files.items() if not _holds(file, stamp)}
    if not stale:
        return
    with _our_style(content):
        figure = Plot(draw, content, layout).figure()
        figure.set_dpi(DPI)
        if figure.axes and (engine := figure.get_layout_engine()):  # once for all formats
            engine.execute(figure)
            figure.set_layout_engine(None)
        for suffix, file in stale.items():
            field, without = METADATA[suffix]
            picture, metadata = io.BytesIO(), {field: stamp} | dict.fromkeys(without)
            figure.savefig(picture, format=suffix[1:], dpi=DPI, metadata=metadata)
            made = picture.getvalue()
            if suffix == ".svg":
                made = made.translate(None, NOT_IN_XML)
            elif suffix == ".png":
                made = _with_palette(made, field, stamp)
            write_atomically(file, made, durable=suffix == ".png")


def _with_palette(png: bytes, field: str, stamp: str) -> bytes:
    """Keep 256 colours. Reports are committed, and this takes less than half of the space."""
    from PIL import Image, PngImagePlugin

    picture, info = io.BytesIO(), PngImagePlugin.PngInfo()
    info.add_text(field, stamp)
    reduced = Image.open(io.BytesIO(png)).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    reduced.save(picture, "png", pnginfo=info, dpi=(DPI, DPI))
    return picture.getvalue()


def remove(path: Path) -> None:
    """Delete a picture in each format, where it is one that `save` wrote."""
    for file in map(path.with_suffix, METADATA):
        if _holds(file, STAMP):
            file.unlink(missing_ok=True)


def _holds(file: Path, stamp: str) -> bool:
    return file.is_file() and stamp.encode() in file.read_bytes()


@contextmanager
def _our_style(content: object) -> Iterator[None]:
    """Start from matplotlib's defaults, so that a user's own style changes no picture."""
    import matplotlib.style

    from fewtab.reporting.plots.figure import SETTINGS

    characters = frozenset(character for character in repr(content) if not character.isascii())
    # The last family is for a browser that shows the SVG and has none of the others.
    ours = SETTINGS | {"font.size": 9, "font.family": [*fonts.families(characters), "sans-serif"]}
    with matplotlib.style.context(["default", ours]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", fonts.WARNINGS)
        yield


def text_width(text: str, size: float = 9) -> float:
    """Measure a text's width in inches."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=size)
    return 1.05 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def panels(
    figure: Any,
    count: int,
    size: tuple[float, float],
    margin: float = 0,
    most: int = 4,
    **options: Any,
) -> list[Any]:
    """Make `count` panels of `size` inches, in even rows of up to `most` panels."""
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
        figure.legend(
            handles.values(),
            handles.keys(),
            loc=place,
            ncols=4 if max(map(len, handles)) < 20 else 3,
            frameon=False,
        )


def label_points(
    figure: Any, grid: list[Any], points: list[list[tuple[str, float, float]]]
) -> None:
    """Write each point's label near it, where it covers no other."""
    import textalloc

    figure.draw_without_rendering()  # Labels are placed in pixels, so settle the layout first.
    style: dict[str, Any] = {"textsize": 8, "linecolor": "grey", "linewidth": 0.5, "margin": 0.012}
    style |= {"min_distance": 0.02, "avoid_label_lines_overlap": True}
    for axes, labelled in zip(grid, points, strict=True):
        labels, xs, ys = map(list, zip(*labelled, strict=True))
        textalloc.allocate(axes, xs, ys, labels, x_scatter=xs, y_scatter=ys, **style)
