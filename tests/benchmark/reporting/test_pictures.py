from itertools import combinations
from pathlib import Path

import matplotlib.style
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageColor

from fewtab.reporting.plots import canvas, fonts
from fewtab.reporting.plots.diagnostics import KINDS


def test_the_labels_of_crowded_tokens_do_not_overlap():
    crowd = [("job", f"occupation {i}", i / 100, 0.0) for i in range(5)]
    points = [*crowd, ("job", "low", -1.0, -1.0), ("job", "high", 1.0, 1.0)]
    figure = Figure(layout="constrained")
    KINDS["tokens"][1](figure, [("title", points)])
    figure.draw_without_rendering()
    labels = figure.axes[0].texts
    assert {label.get_text() for label in labels} == {point[1] for point in points}
    boxes = [label.get_window_extent() for label in labels]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_png_is_small_and_keeps_the_colours_that_were_drawn(pictures):
    def draw(figure):
        axes = figure.subplots()
        for index in range(8):
            axes.plot([0, 1, 2], [index, 3, 7 - index], label=f"m{index}", **canvas.style(index))
        axes.legend()

    canvas.save(Path("saved.png"), draw)
    with matplotlib.style.context("default"):
        canvas.Plot(draw, ()).figure().savefig("whole.png", dpi=canvas.DPI)
    saved, whole = (Image.open(name).convert("RGB") for name in ("saved.png", "whole.png"))
    assert Path("saved.png").stat().st_size < Path("whole.png").stat().st_size / 2
    for colour in ["#FFFFFF", *canvas.COLOURS]:
        drawn = (np.asarray(whole) == ImageColor.getrgb(colour)).all(axis=2)
        shown = np.median(np.asarray(saved)[drawn], axis=0)
        np.testing.assert_allclose(shown, ImageColor.getrgb(colour), atol=10)


@pytest.mark.filterwarnings("error")
def test_labels_in_a_script_that_no_font_has_give_one_line_and_no_warnings(pictures, said):
    def draw(figure, title):
        figure.suptitle(title)

    for name in ("a.png", "b.png"):
        canvas.save(Path(name), draw, "客户 \U00013000\U00018b00")
    (line,) = said.messages
    assert "No installed font has" in line and "\U00018b00" in line


def test_another_installed_font_stands_in_for_a_missing_character(said):
    """The STIX fonts come with matplotlib."""
    assert (len(fonts.families(frozenset("\u24b6\u23df"))) > 1, said.messages) == (True, [])
