"""Figures as files and from Python, the critical-difference diagram, and training curves."""

import io
import math
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import fewtab
from fewtab.reporting.plots import training
from fewtab.results.narrowing import EVERYTHING
from fewtab.statistics import Standing
from fewtab.statistics.ranks import critical_difference, groups
from tests.benchmark.reporting.pages import linked, write_report
from tests.helpers import write
from tests.latex import needs_latex, text_in
from tests.made_up import cell, results

FOLDER = Path("reports/e")


def ordered(names="abcd", datasets=6):
    """The first name is the best on every dataset."""
    scores = {name: [[0.9 - 0.1 * place]] for place, name in enumerate(names)}
    return results(*(cell(m, scores[m], f"d{i}") for i in range(datasets) for m in names))


def view_of(stored):
    return fewtab.Report(stored, EVERYTHING, ())


def svg_texts(source):
    return {node.text for node in ElementTree.parse(source).iterfind(".//{*}text")}


@pytest.mark.parametrize(("methods", "q"), [(2, 1.960), (3, 2.343), (6, 2.850), (10, 3.164)])
def test_the_critical_difference_follows_demsars_table_5a(methods, q):
    expected = q * math.sqrt(methods * (methods + 1) / (6 * 20))
    assert critical_difference(methods, 20) == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize(
    ("ranks", "p", "expected"),
    [
        ([1, 2, 3, 4], 0.001, ["ab", "bc", "cd"]),
        ([1, 2.4, 3, 3.6], 0.001, ["bcd"]),
        ([1, 2.4, 3, 3.6], 0.06, ["abcd"]),
    ],
)
def test_bars_join_the_largest_groups_within_the_critical_difference(ranks, p, expected):
    """It is 1.25 for four methods on 14 datasets."""
    standing = Standing(["d"] * 14, dict(zip("abcd", ranks, strict=True)), p, {}, {})
    assert ["".join(group) for group in groups(standing)] == expected


def test_the_diagram_draws_ranks_bars_and_the_critical_difference_to_one_scale():
    (axes,) = view_of(ordered()).figure("ranks").axes
    where = {text.get_text(): text.get_position()[0] for text in axes.texts}
    assert {"a (1.00)", "b (2.00)", "c (3.00)", "d (4.00)", "CD = 1.91"} <= where.keys()

    def ranks(line):
        return 1 + (np.array(line.get_xdata()) - where["1"]) / (where["2"] - where["1"])

    bars = [ranks(line).round(1).tolist() for line in axes.lines if line.get_linewidth() > 2]
    assert bars == [[1, 2], [2, 3], [3, 4]]
    (ruler,) = (line for line in axes.lines if line.get_marker() == "|")
    assert ranks(ruler) == pytest.approx([1, 2.915], abs=1e-3)
    elbows = [ranks(line)[0] for line in axes.lines if len(line.get_xdata()) == 3]
    assert elbows == pytest.approx([1, 2, 3, 4])


@pytest.mark.parametrize(("count", "datasets"), [(3, 2), (25, 2), (9, 30)])
def test_every_label_of_the_diagram_is_within_it(count, datasets):
    names = [f"Method {'W' * i}" for i in range(count)]
    figure = view_of(ordered(names, datasets)).figure("ranks")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert sum(box.count_overlaps(boxes) for box in boxes) == len(boxes)


@pytest.mark.parametrize(
    ("kind", "stored", "message"),
    [
        ("ranks", ordered("ab"), "at least three methods"),
        ("ranks", ordered(datasets=1), "at least two datasets"),
        ("training", ordered(), "context.log"),
        ("rank", ordered(), "ranks"),
    ],
)
def test_a_figure_that_cannot_be_drawn_says_why(kind, stored, message):
    with pytest.raises(fewtab.InputError, match=message):
        view_of(stored).figure(kind)


@needs_latex
def test_each_picture_is_also_pdf_and_svg_with_its_text_as_text(pictures):
    name = r"$\frac{ <b>&"
    write_report(ordered([name, "b", "c"], 2))
    pngs = sorted(FOLDER.glob("*.png"))
    assert [path.stem for path in pngs] == ["laptop-5-shot", "laptop-ranks-5-shot"]
    for path in pngs:
        assert any(name in text for text in svg_texts(path.with_suffix(".svg")))
        assert name in text_in(path.with_suffix(".pdf"))


def test_pictures_are_the_same_each_time_and_go_with_what_they_showed(pictures):
    for folder in ("reports", "again"):
        write_report(ordered("abc", 2), folder=folder)
    first, second = (
        {p.name: p.read_bytes() for p in f.glob("*.*")} for f in (FOLDER, Path("again/e"))
    )
    assert first == second and len(first) == 7
    write_report(ordered("ab", 2))
    assert [*FOLDER.rglob("*ranks*")] == []


def test_a_figure_from_python_saves_text_as_text_and_leaves_matplotlib_alone():
    before = dict(matplotlib.rcParams)
    figure = view_of(ordered(["$a$", "b"], 1)).figure()
    figure.savefig(saved := io.BytesIO(), format="svg")
    assert isinstance(figure, Figure) and dict(matplotlib.rcParams) == before
    assert {"$a$", "b", "d0"} <= svg_texts(io.BytesIO(saved.getvalue()))
    assert figure.axes[0].lines[0].get_xdata().tolist() == pytest.approx([0.9, 0.8])


LOGGING = """
    import numpy as np
    from fewtab import Method

    class Logs(Method):
        def pretrain(self, upstream, context):
            for loss in (9.0, 8.0):
                context.log(upstream_loss=loss)
            return {"weights": np.zeros(1)}

        def fit(self, train, context):
            for loss in (3.0, float("nan"), 1.0):
                context.log(**{"my $loss": loss})
            return lambda rows: np.full((len(rows.numbers), 3), 1 / 3)
"""


def test_the_report_plots_what_a_method_logs(inline, pictures):
    fewtab.run("fewshot", "iris", [f"{write('logs.py', LOGGING)}:Logs", "svm"], seeds=1, subsets=2)
    text = linked("setup", "reports/fewshot/laptop.md")
    assert "not finite are left out, for Logs on Iris." in text
    for stage, name, values in [
        ("pretraining", "upstream_loss", [9, 8]),
        ("training", "my $loss", [3, math.nan, 1]),
    ]:
        assert f"(../laptop-{stage}-5-shot.png)" in text
        assert {name, "Logs"} <= svg_texts(f"reports/fewshot/laptop-{stage}-5-shot.svg")
        (line,) = fewtab.report("fewshot").figure(stage).axes[0].lines
        np.testing.assert_array_equal(line.get_ydata(), values)


def test_a_curve_has_the_quartiles_of_the_runs_that_reach_each_step():
    line = training.line("a", [[1, 10, 7], [2, 20, 7], [3, math.inf], [4, 40], [5]])
    assert (line.steps, line.low, line.median, line.high) == ([1, 2], [2, 15], [3, 20], [4, 30])


def test_a_long_curve_is_thinned_and_keeps_its_ends():
    line = training.line("a", [[*range(1, 100_001)]])
    assert line.steps == line.median and len(line.steps) == training.MOST_POINTS
    assert (line.steps[0], line.steps[-1]) == (1, 100_000)
