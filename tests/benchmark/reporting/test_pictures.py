from itertools import combinations

from matplotlib.figure import Figure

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
