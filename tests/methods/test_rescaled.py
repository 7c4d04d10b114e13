"""TabToken that standardises by its support set under any protocol."""

from pathlib import Path

import numpy as np
import pytest

from tests.helpers import TRANSFORMER, dataset, frame, run, scores


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize(("ours", "reading"), [("", ""), ("-kept", "-new-head")])
def test_it_scores_as_the_papers_reading_does_under_support_scaling(tables, classes, ours, reading):
    table = frame("nnnnnc", classes)
    table.loc[::7, "n3"] = np.nan
    tables["iris"] = dataset(table, regression=not classes)

    def under(method, scaling):
        toml = f"references = []\n[[settings]]\nprotocol = {{ scaling = '{scaling}' }}"
        results = run(f"{method}[{TRANSFORMER}]", toml=toml, results=Path(method + scaling))
        return scores(results, "log_loss" if classes else "rmse").tolist()

    expected = under(f"tabtoken{reading}", "support")
    assert under(f"tabtoken-rescaled{ours}", "pool") == pytest.approx(expected, rel=1e-3)
    assert under(f"tabtoken{reading}", "pool") != pytest.approx(expected, rel=1e-3)
