"""Models that fewtab 0.1.0 (commit f383b23) pre-trained and saved, with what it predicted.

Each was fitted on the first 12 rows of `table.csv`, and predicted the other rows. The table shares
three columns with the pre-training table, and adds one. Never write these files with later code.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from sklearn.metrics import log_loss, root_mean_squared_error

from fewtab import Classifier, PretrainedModel, Regressor

FOLDER = Path(__file__).with_name("released")
NAMES = ["carryover-class", "carryover-amount", "tabtoken-class", "tabtoken-amount"]


def refitted(folder, name, rows):
    """Fit a model on the first rows. Return it, the other labels, and both their predictions."""
    model = PretrainedModel.load(folder / f"{name}.safetensors")
    table = pd.read_csv(folder / "table.csv")
    x, y = table.drop(columns=["class", "amount"]), table[model.target.name]
    fitted = (Classifier if model.target.classes else Regressor)(model).fit(x[:rows], y[:rows])
    predict = fitted.predict_proba if model.target.classes else fitted.predict
    expected = json.loads((folder / "predictions.json").read_text("utf-8"))[name]
    return fitted, y[rows:], predict(x[rows:]), expected


@pytest.mark.parametrize("name", NAMES)
def test_a_released_model_predicts_as_well_as_it_did(name):
    fitted, y, found, expected = refitted(FOLDER, name, 12)
    assert (fitted.shared_, fitted.same_target_) == (("c1", "n2", "n3"), True)
    if fitted.method.method == "tabtoken":
        np.testing.assert_allclose(found, expected, atol=1e-4)
    else:  # Carryover's correction is not the one of that release
        loss = log_loss if isinstance(fitted, Classifier) else root_mean_squared_error
        assert loss(y, found) <= 1.02 * loss(y, expected)


@pytest.mark.parametrize("name", NAMES)
def test_saving_a_released_model_again_keeps_its_format(name):
    def description(path):
        with safe_open(path, "numpy") as file:
            content = json.loads(file.metadata()["fewtab"])
        return content | {"fewtab": "any version"}

    released = FOLDER / f"{name}.safetensors"
    PretrainedModel.load(released).save("again.safetensors")
    again = description("again.safetensors")
    del again["layout_checksum"]  # which that release ignores
    assert again == description(released)


@pytest.mark.filterwarnings("ignore:X. the column id looks like an identifier. It stays")
@pytest.mark.parametrize("name", NAMES)
def test_a_model_with_an_identifier_and_a_constant_column_predicts_as_it_did(name):
    """Commit 6212ddf saved these, fitted them on the first 24 rows and predicted the rest."""
    fitted, _, found, expected = refitted(FOLDER / "6212ddf", name, 24)
    assert (fitted.shared_, fitted.same_target_) == (("id", "fee", "weight", "age", "sex"), True)
    np.testing.assert_allclose(found, expected, atol=1e-4)
