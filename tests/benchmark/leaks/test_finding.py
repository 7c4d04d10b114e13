"""What the safeguards find in a table, and what they leave alone."""

import numpy as np
import pandas as pd
import pytest

from fewtab.datasets.leaks.guarding import guarded
from fewtab.datasets.leaks.overlap import linked, usable_rows
from fewtab.datasets.loading import Loader
from tests.benchmark.leaks import planted
from tests.benchmark.leaks.planted import examined


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def is_left_alone(dataset):
    return not (dataset.ties or dataset.hidden)


@pytest.mark.parametrize(
    ("rows", "questions", "correlation"), [(3000, 6, 0.8), (3000, 12, 0.9), (200, 3, 0.5)]
)
def test_rows_that_are_equal_by_chance_are_told_from_copies(rng, rows, questions, correlation):
    table = planted.answers(rng, rows, questions, correlation)
    assert table.duplicated().mean() > 0.1
    assert is_left_alone(examined(table))
    assert examined(pd.concat([table] * 3)).ties.groups is not None


def test_one_thing_that_was_measured_twice_with_two_results_stays_together(rng):
    table = planted.copies(rng)
    groups = examined(table.assign(y=table["x0"] + rng.normal(size=len(table)))).ties.groups
    assert len(set(groups)) == 300


@pytest.mark.parametrize("name", ["region", "site"])
@pytest.mark.parametrize("levels", [12, 150])
def test_a_region_is_not_a_group(rng, name, levels):
    where = rng.integers(levels, size=3000)
    table = planted.noise(rng, 3000).assign(**{name: [f"R{i}" for i in where]})
    table["x0"] += rng.normal(size=levels)[where]
    table["y"] = 2 * rng.normal(size=levels)[where] + rng.normal(size=3000)
    assert is_left_alone(examined(table))


def test_a_regions_own_measurements_are_no_group_either(rng):
    regions = planted.noise(rng, 120).assign(borough=[f"B{i}" for i in range(120)])
    table = regions.loc[rng.integers(120, size=2000)].assign(own=rng.normal(size=2000))
    assert is_left_alone(examined(table.assign(y=table["x0"] + table["own"])))


def test_a_measurement_that_the_other_columns_follow_is_not_a_group(rng):
    size = rng.integers(50, 250, 2000)
    table = pd.DataFrame(size[:, None] + rng.normal(size=(2000, 5)), columns=[*"abcdy"])
    assert is_left_alone(examined(table.assign(size=size)))


def test_a_dropped_column_still_groups_the_rows(rng):
    table = planted.visits(rng)
    groups = examined(table, drop=["Patient ID"]).ties.groups
    assert (groups == table.groupby("patient_id").transform(lambda c: c.index[0])["x0"]).all()


def test_a_few_people_are_groups_where_the_name_says_so(rng):
    assert examined(planted.visits(rng, "subject", people=30)).safeguards.group == "subject"


def test_a_named_group_needs_no_evidence_and_a_blank_is_a_group_of_its_own(rng):
    table = planted.noise(rng).assign(ward=["a", "b", None] * 100)
    dataset = examined(table, group="WARD")
    assert (len(set(dataset.ties.groups)), dataset.hidden) == (102, ("ward",))


def test_dates_matter_only_where_they_order_the_rows_or_the_target_drifts(rng):
    table = planted.days(rng)
    unrelated = table.assign(y=rng.permutation(table["y"]))
    assert examined(unrelated).safeguards.time == "when"
    assert examined(table, drop=["when"]).safeguards.time == "when"
    assert is_left_alone(examined(planted.mixed(unrelated, rng)))
    assert is_left_alone(examined(table.rename(columns={"when": "date of birth"})))


@pytest.mark.parametrize("name", ["order_date", "timestamp", "week"])
def test_time_may_be_written_as_numbers(rng, name):
    moments = pd.date_range("2020-01-01", periods=300, freq="7D")
    written = {
        "order_date": moments.strftime("%Y%m%d").astype(int),
        "timestamp": moments.as_unit("s").astype("int64"),
        "week": np.arange(300),
    }
    assert examined(planted.noise(rng).assign(**{name: written[name]})).safeguards.time == name


def test_identifiers_are_left_out_and_sorted_measurements_stay(rng):
    table = planted.noise(rng).assign(
        count=rng.permutation(300),
        order_no=rng.choice(10**6, 300, replace=False),
        name=[f"n{i}" for i in range(300)],
        area=np.sort(rng.choice(np.arange(300, 5000), 300, replace=False)),
    )
    assert examined(table).hidden == ("count", "order_no", "name")
    assert examined(pd.concat([table] * 2)).hidden == ("count", "order_no", "name")
    assert examined(table, keep=("Count",)).hidden == ("order_no", "name")


def test_copies_of_the_target_are_left_out_and_a_strong_predictor_stays(rng):
    y = rng.lognormal(12, 0.5, 300).round()
    table = planted.noise(rng).assign(
        y=y, thousands=(y / 1000).round(), log=-np.log(y), asked=y * rng.normal(1, 0.01, 300)
    )
    dataset = examined(table)
    assert dataset.hidden == ("thousands", "log")
    assert sum("asked" in warning for warning in dataset.warnings) == 1
    assert is_left_alone(examined(table[["x0", "y"]].assign(y=table["x0"] > 0)))


def test_a_table_of_nothing_but_an_identifier_gives_methods_a_blank_column(rng):
    dataset = examined(planted.sorted_with_ids(rng)[["row", "y"]])
    assert dataset.features[dataset.columns].nunique().tolist() == [1]


def usable(old, new):
    dataset = examined(new)
    return usable_rows(linked(examined(old), dataset), dataset, np.arange(len(new) // 2))[0]


def test_upstream_rows_go_where_they_are_copies_and_not_where_they_are_equal_by_chance(rng):
    table = planted.noise(rng)
    assert usable(table, table[200:]).tolist() == list(range(200))
    assert usable(table.assign(id=range(300)), table[200:].assign(id=range(100))).max() == 199
    assert usable(table, table[::-1]).tolist() == list(range(150))  # all but the test rows
    answers = planted.answers(rng)
    assert len(usable(answers[:2500], answers[2500:])) == 2500


def test_upstream_rows_go_where_they_are_of_the_same_people(rng):
    table = planted.visits(rng, people=300)
    new = table[table["patient_id"].str[1:].astype(int) < 150][::2]
    old = table.drop(index=new.index)
    assert not set(old["patient_id"].iloc[usable(old, new)]) & set(new["patient_id"])
    others = planted.visits(rng)  # another clinic, which numbers its patients alike
    assert len(usable(others, new)) == len(others)


def test_upstream_rows_go_where_they_are_as_late_as_the_test_rows(rng):
    old, new = planted.days(rng), planted.days(rng)
    assert old["when"].iloc[usable(old, new)].max() < new["when"][: len(new) // 2].min()


def test_an_upstream_table_with_few_earlier_rows_still_loses_the_test_period(rng):
    old, new = planted.days(rng), planted.days(rng)
    old = old[old["when"] >= new["when"][815]]  # four days before the test rows
    assert old["when"].iloc[usable(old, new)].max() < new["when"][: len(new) // 2].min()


def test_upstream_visits_go_where_the_new_table_has_one_row_for_each_patient(rng):
    table = planted.visits(rng, people=300)
    new = table.drop_duplicates("patient_id")[:150]
    old = table.drop(index=new.index)
    assert not set(old["patient_id"].iloc[usable(old, new)]) & set(new["patient_id"])


def test_upstream_copies_are_found_in_single_precision_and_row_numbers_are_no_copies(rng):
    table = planted.noise(rng)
    single = table[200:].astype(dict.fromkeys(table.columns[:-1], "float32"))
    assert usable(table, single).max() == 199
    other = planted.noise(rng).add_prefix("o").rename(columns={"oy": "y"}).assign(id=range(300))
    assert len(usable(table.assign(id=range(300)), other)) == 300


MONTHS = pd.date_range("1990-01-01", periods=300, freq="MS")
DAYS = pd.date_range("2020-01-01", periods=300, freq="2D")


@pytest.mark.parametrize(
    "columns",
    [
        {"date": MONTHS.strftime("%Y-%m")},
        {"date": MONTHS.strftime("%b %Y")},
        {"year": DAYS.year, "month": DAYS.month, "day": DAYS.day},
        {"date": np.where(np.arange(300) % 7 == 3, "", DAYS.strftime("%Y-%m-%d"))},
        {"time": np.arange(300)},
    ],
)
def test_time_is_found_in_the_forms_that_people_write(rng, columns):
    times = examined(planted.noise(rng).assign(**columns)).ties.times
    assert (np.diff(times) >= 0).all() and len(set(times)) > 250


def test_a_panel_is_split_by_year_and_a_cars_year_is_a_feature(rng):
    table = planted.noise(rng, 600).assign(year=np.tile(np.arange(1990, 2020), 20))
    table["y"] = rng.normal(size=(20, 30)).cumsum(axis=1).ravel()
    assert examined(table).safeguards.time == "year"
    table["y"] = table["year"] + rng.normal(size=600)
    assert is_left_alone(examined(planted.mixed(table, rng)))


@pytest.mark.parametrize("name", ["mrn", "patient_num", "state_patient_id", "unit"])
def test_groups_are_found_where_only_some_features_are_stable(rng, name):
    table = planted.visits(rng, name)
    table[[*"abcdef"]] = rng.normal(size=(len(table), 6))
    assert examined(table, drop=[name]).safeguards.group == name


def test_copies_are_found_behind_a_record_number_and_within_a_rare_class(rng):
    table = pd.concat([planted.answers(rng, 400, 10, 0.1)] * 3)
    numbered = table.assign(ref=rng.choice(10**7, 1200, replace=False))
    assert len(set(examined(numbered).ties.groups)) <= 400
    table = planted.noise(rng, 3000).assign(y=["yes"] * 25 + ["no"] * 2975)
    assert len(set(examined(pd.concat([table, table[:25]])).ties.groups)) == 3000


def test_honest_predictors_that_resemble_ids_or_the_target_stay(rng):
    income = rng.uniform(0, 100, 300)
    table = pd.DataFrame({"income": income, "y": 0.2 * np.maximum(income - 50, 0)})
    counts = rng.choice(10**5, 300, replace=False)
    assert not examined(table.assign(cell_number=counts, year=rng.permutation(300) + 1700)).hidden


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "group", "time", "grouped"),
    [
        ("wine_white", "none", "none", True),
        ("eye", "assgNo", "none", True),
        ("bike_seoul", "none", "Date", False),
        ("diabetes", "none", "none", False),
        ("health_insurance", "none", "none", False),
        ("melbourne", "none", "none", False),
        ("king_county", "none", "none", False),
    ],
)
def test_real_tables(real_data, name, group, time, grouped):
    dataset = guarded(Loader(True).load(name))
    found = dataset.safeguards.group, dataset.safeguards.time, dataset.ties.groups is not None
    assert found == (group, time, grouped)
