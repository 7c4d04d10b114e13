"""`--score-on validation`."""

from pathlib import Path

import numpy as np
import pytest

import fewtab
from fewtab import Protocol, RowSplit
from fewtab.protocols.base import SplitOptions
from fewtab.protocols.fewshot import FewShot
from fewtab.protocols.supervised import Supervised
from tests import plugins
from tests.helpers import dataset, frame, run, scores

POISON = 1e5
OTHER = dataset(frame(classes=0, seed=1), regression=True, name="wine")


class Thirds(Protocol):
    validated: bool = True

    def split(self, dataset, repeat):
        part = np.arange(len(dataset.y)) % 3
        if self.validated:
            return RowSplit(dataset, part == 0, part == 1, part == 2)
        return RowSplit(dataset, part != 1, part == 1)


THIRDS = f"kind = '{__file__}:Thirds'"
PROTOCOLS = {
    "kind = 'fewshot'": FewShot(),
    "scaling = 'support'": FewShot(scaling="support"),
    "upstream = 'wine', downstream_rows = 'all'": FewShot(upstream="wine", downstream_rows="all"),
    "kind = 'supervised'": Supervised(),
    "kind = 'supervised', split = 'upstream'": Supervised(split="upstream"),
    THIRDS: Thirds(),
    f"{THIRDS}, validated = false": Thirds(validated=False),
}


def split_of(protocol, table):
    other = OTHER if protocol.upstream_dataset else None
    return protocol.limited_split(table, 0, SplitOptions(upstream=other))


@pytest.mark.parametrize("parameters", PROTOCOLS)
def test_poisoned_test_rows_move_no_score_and_no_trial(parameters, tables):
    toml = f"spaces.linear.C = [0.1, 1.0]\n[[settings]]\nprotocol = {{ {parameters} }}"
    toml = "references = ['constant']\n" + toml
    methods, table, found = ("linear", "lr-transfer"), frame(classes=0), []
    test = split_of(PROTOCOLS[parameters], dataset(table, regression=True)).test
    for name in ("clean", "poisoned"):
        tables |= {"iris": dataset(table, regression=True), "wine": OTHER}
        for rows in ("validation", "test"):
            options = {"score_on": rows, "results": Path(name, rows), "trials": 2}
            found.append(scores(run(*methods, toml=toml, **options), "rmse"))
        table.loc[test, ["n0", "n2", "n3", "y"]], table.loc[test, ["c1", "c4"]] = POISON, "z"
    clean, clean_test, poisoned, poisoned_test = found
    assert len(clean) and poisoned.equals(clean)
    assert clean_test.max() < 10 and poisoned_test.min() > 1000


@pytest.mark.parametrize("protocol", PROTOCOLS.values(), ids=range(len(PROTOCOLS)))
def test_a_method_is_shown_neither_test_rows_nor_the_labels_that_score_it(protocol):
    table = dataset(frame(classes=0), regression=True)  # each row's label identifies it
    usual = split_of(protocol, table)
    split = usual.on_validation_rows(None)
    shown = [split.tuning_data().test]
    for seed in (0, 1):
        data = split.data("train", seed, range(3), validated=True)
        shown += [*data.trains, data.validation]
    if split.upstream_key:
        shown += [*split.upstream(), *split.data("all-training-rows", 0, [0]).trains]
    labels = {y for part in shown if part is not None for y in part.y}
    assert len(labels) > 50 and not labels & {*table.y[usual.test], *table.y[split.test]}
    assert not {*usual.test} & {*split.test}
    assert data.test.y.tolist() == table.y[split.test].tolist()


def test_few_shot_scores_the_validation_rows_from_the_same_support_sets():
    usual = FewShot().split(dataset(), 1)
    split = usual.on_validation_rows(None)
    assert split.test.tolist() == usual.rows["validation"].tolist()
    assert split.support(7).tolist() == usual.support(7).tolist()
    assert len(usual.on_validation_rows(20).test) == 20


def test_the_cells_have_a_table_of_their_own_and_are_never_reused_for_test_rows(cli):
    plugins.SEEN.clear()
    arguments = "run", "fewshot", "-d", "wine", "-m", "tests.plugins:Flaky", "--subsets", 2
    code, printed, _ = cli(*arguments, "--seeds", 1, "--score-on", "validation")
    assert code == 0 and "These scores are on validation rows" in " ".join(printed.split())
    cli(*arguments, "--seeds", 1)
    assert len(plugins.SEEN) == 4
    splits = fewtab.export("fewshot").groupby("setting")["split"].unique()
    assert list(splits.index) == ["5-shot", "5-shot, scored on validation rows"]
    assert len({split for found in splits for split in found}) == 2
