"""`fewtab predict`, as someone with a few labels and an old table would use it."""

import csv
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewtab
from fewtab import pretrain
from fewtab.config.tables import LIMITS
from fewtab.sklearn_api.predicting.quality import Errors

TRANSFER = "-m", "lr-transfer"
LABELLED = 20


def people(rows, seed):
    rng = np.random.default_rng(seed)
    age, weight = rng.normal(50, 10, rows).round(), rng.normal(75, 12, rows).round(1)
    smokes = rng.random(rows) < 0.4
    risk = (age - 50) / 10 + (weight - 75) / 12 + 2 * smokes - 0.8 + rng.normal(0, 0.3, rows)
    columns = {"age_years": age.astype(int), "weight_kg": weight}
    columns |= {"smoker": np.where(smokes, "yes", "no"), "noise": rng.normal(size=rows).round(2)}
    return pd.DataFrame(columns | {"ill": np.where(risk > 0, "ill", "well")}), risk


NEW, RISK = people(320, 0)


def write_new(table=NEW, target="ill", labelled=LABELLED, **options):
    table = table.assign(**{target: table[target].where(table.index < labelled)})
    table.to_csv("new.csv", index=False, **options)


@pytest.fixture
def old():
    """The same kind of people, under other names, units and spellings."""
    table = people(600, 1)[0]
    table = pd.DataFrame(
        {
            "Age": table["age_years"],
            "weight_lb": (table["weight_kg"] / 0.4536).round(),
            "Smoker": table["smoker"].map({"yes": 1, "no": 0}),
            "ward": np.arange(600) % 3,
            "ill": table["ill"],
        }
    )
    table.to_csv("old.csv", index=False)
    return table


@pytest.fixture
def predict(cli):
    def call(*options, target="ill", out="out.csv"):
        return cli("predict", "new.csv", "--target", target, "--out", out, *options)

    return call


def rows_of(path, **options):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **options))


def accuracy(first=LABELLED):
    return (pd.read_csv("out.csv")["prediction"] == NEW["ill"][first:].to_numpy()).mean()


def flags_in(text):
    return [w for line in text.splitlines() if line.startswith("  --") for w in shlex.split(line)]


def test_it_writes_the_unlabelled_rows_with_a_class_and_its_probability(predict):
    write_new()
    code, text, _ = predict("-m", "linear")
    found = pd.read_csv("out.csv")
    assert code == 0 and accuracy() > 0.8
    assert [row[:5] for row in rows_of("out.csv")[1:]] == rows_of("new.csv")[LABELLED + 1 :]
    assert ((found["probability_ill"] > 0.5) == (found["prediction"] == "ill")).all()
    low, high = map(float, re.search(r"linear .* (\S+) to (\S+)\)", text).groups())
    assert 0.3 < low < 0.8 < high < 1


@pytest.mark.parametrize("saved", [False, True])
def test_proposals_change_nothing_until_they_are_pasted(predict, old, saved):
    write_new(labelled=4)
    source = "old.safetensors" if saved else "old.csv"
    if saved:
        pretrain("lr-transfer", old.drop(columns="ill"), old["ill"]).save(source)
    code, text, _ = predict("--upstream", source, *TRANSFER)
    assert code == 0 and "share 0 of" in text
    unmatched, flags = accuracy(4), flags_in(text)
    assert len(flags) == 6 and "weight_lb=weight_kg[scale=0.4536]" in flags
    code, text, _ = predict("--upstream", source, *TRANSFER, *flags)
    assert code == 0 and "share 3 of" in text and not flags_in(text)
    assert accuracy(4) > max(0.85, unmatched + 0.05)


@pytest.mark.parametrize("method", [(), ("-m", "carryover-unlabelled[steps=20,hidden=8]")])
def test_one_class_is_enough_with_an_old_table_whose_target_is_matched(predict, old, method):
    old.assign(sick=old.pop("ill").map({"ill": "Y", "well": "N"})).to_csv("old.csv", index=False)
    NEW.assign(ill=NEW["ill"].where((NEW["ill"] == "ill") & (NEW.index < 8))).to_csv("new.csv")
    assert predict()[0] == 2
    target = 'sick=ill[values={"Y":"ill","N":"well"}]'
    code, *_ = predict(
        "--upstream", "old.csv", *method, "--match", "Age=age_years", "--match", target
    )
    assert code == 0 and "probability_well" in pd.read_csv("out.csv")


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("yes no", "Y N"), ("yes no", "1 0"), ("ill well", "ILL WELL"), ("1 0", "True False")],
)
def test_a_class_that_no_row_has_is_spelt_like_the_one_that_they_have(predict, theirs, ours, saved):
    table, risk = people(200, 1)
    table["ill"] = np.where(risk > 0, *theirs.split())
    source, truth = "old.safetensors" if saved else "old.csv", np.where(RISK > 0, *ours.split())
    table.to_csv("old.csv", index=False)
    pretrain("lr-transfer", table.drop(columns="ill"), table["ill"]).save("old.safetensors")
    labelled = (RISK > 0) & (NEW.index < 4)
    NEW.assign(ill=np.where(labelled, truth, "")).to_csv("new.csv", index=False)
    code, text, _ = predict("--upstream", source, *TRANSFER)
    if flags := flags_in(text):
        assert code == 2
        code, text, _ = predict("--upstream", source, *TRANSFER, *flags)
    found = pd.read_csv("out.csv", dtype=str)
    assert code == 0 and {f"probability_{name}" for name in ours.split()} < set(found)
    assert set(found["prediction"]) == set(truth)
    assert (found["prediction"] == truth[~labelled]).mean() > 0.7
    assert re.search(rf"no labelled row.* {ours.split()[1]}\.", text)


@pytest.mark.parametrize("also", [{}, {"site": 1}])
def test_the_default_method_predicts_although_no_column_is_shared(predict, old, also):
    """Pre-training leaves out a constant column, so that is not shared either."""
    old.assign(**also).to_csv("old.csv", index=False)
    write_new(NEW.assign(**also))
    code, text, error = predict("--upstream", "old.csv")
    assert code == 0 and "No column is shared" in error and accuracy() > 0.7
    assert ("carried over for site" in text) == bool(also)


def test_a_saved_model_is_used_with_its_own_method_which_is_named(predict):
    table = people(200, 1)[0]
    x, y = table.drop(columns="ill"), table["ill"]
    pretrain("carryover[steps=20,hidden=8]", x, y).save("old.safetensors")
    write_new(labelled=6)  # too few for the table of scores, which names the method too
    code, text, _ = predict("--upstream", "old.safetensors")
    assert code == 0 and "carryover" in text and "blend" not in text
    assert predict("--upstream", "old.safetensors", "-m", "carryover", out="named.csv")[0] == 0
    assert rows_of("out.csv") == rows_of("named.csv")
    assert "xgboost-few-rows" in predict()[1]


def test_a_saved_blend_shares_only_the_columns_that_it_was_told(predict, old):
    features = old.drop(columns="ill").assign(noise=np.arange(600) % 7)
    pretrain("blend", features, old["ill"], shared=["Age", "Smoker"]).save("old.safetensors")
    write_new()
    code, text, error = predict("--upstream", "old.safetensors")
    assert code == 0 and "share 0 of" in text and "Age" in error
    code, text, error = predict("--upstream", "old.safetensors", *flags_in(text))
    assert code == 0 and "share 2 of" in text and not error and accuracy() > 0.8


@pytest.mark.parametrize(
    "method",
    [
        "pooled-trees[n_estimators=20]",
        "linear[transfer=pooled,C=2]",
        "sklearn.naive_bayes:GaussianNB[transfer=stacked]",
    ],
)
def test_a_method_that_reads_the_old_rows_gets_them(predict, old, method):
    write_new()
    code, text, _ = predict("--upstream", "old.csv", "-m", method, "--match", "Age=age_years")
    assert code == 0 and accuracy() > 0.6
    assert text.count("90% interval") == 3


def test_the_old_tables_copies_of_the_labelled_rows_do_not_raise_the_estimate(predict):
    """The labels are random, so only a leak can predict them."""
    table = people(500, 2)[0].assign(ill=np.random.default_rng(0).choice(["ill", "well"], 500))
    write_new(table[:300], labelled=40)
    pd.concat([table[300:], table[:40]]).assign(id=range(240)).to_csv("old.csv", index=False)

    def estimate(*options):
        method = "sklearn.tree:DecisionTreeClassifier[transfer=stacked]"
        text = predict("--upstream", "old.csv", "-m", method, *options)[1]
        return float(re.search(r"(\S+) \(90%", text)[1])

    assert estimate() < 0.65 and estimate("--no-group-duplicates") > 0.75
    assert predict("--upstream", "new.csv", *TRANSFER)[0] == 2


def test_errors_that_are_far_larger_are_worse_even_if_one_of_them_is_huge():
    small, large = (Errors(np.full(20, size), np.arange(20), False) for size in (1.0, 100.0))
    large.values[0] = 1000
    assert large.beats(small) is False and small.beats(large) is True


def test_which_code_is_which_class_is_not_guessed(predict, old):
    """In sorted order, 1 would stand for `well`."""
    write_new(NEW.assign(ill=(NEW["ill"] == "ill").astype(int)))
    options = "--upstream", "old.csv", *TRANSFER, "--same-target"
    code, _, error = predict(*options)
    assert code == 2 and not Path("out.csv").exists()
    assert predict(*options, "--match", re.search(r"'(ill=.*)'", error)[1])[0] == 0


def test_a_target_in_other_units_gets_a_conversion(predict):
    table, risk = people(600, 1)
    table.drop(columns="ill").assign(cost=9000 + 1000 * risk).to_csv("old.csv", index=False)
    write_new(NEW.drop(columns="ill").assign(cost_k=9 + RISK), "cost_k")
    options = "--upstream", "old.csv", *TRANSFER
    code, _, error = predict(*options, target="cost_k")
    assert code == 2 and "--upstream-target" in error
    options += "--upstream-target", "cost"
    _, text, error = predict(*options, "--same-target", target="cost_k")
    assert "another scale" in error
    flags = flags_in(text)
    assert predict(*options, *flags, target="cost_k")[0] == 0
    assert (pd.read_csv("out.csv")["prediction"] - 9 - RISK[LABELLED:]).abs().mean() < 0.7


def test_a_saved_model_gets_the_right_scale_for_a_column_with_a_long_tail(predict, old):
    def gains(rows):
        return np.where(np.arange(rows) % 150 == 7, 99_999, np.arange(rows) % 20 * 100)

    write_new(NEW.assign(gain=gains(320)))
    features = old.drop(columns="ill").assign(gain=gains(600) / 1000)
    pretrain("lr-transfer", features, old["ill"]).save("old.safetensors")
    assert "gain=gain[scale=1000.0]" in flags_in(predict("--upstream", "old.safetensors")[1])


def test_a_few_whole_numbers_are_a_regression_whose_intervals_hold_most_rows(predict):
    cost = (100 * RISK).round().astype(int)
    write_new(NEW.drop(columns="ill").assign(cost=cost), "cost", 19)
    assert predict("-m", "linear", target="cost", out="out.parquet")[0] == 0
    found = pd.read_parquet("out.parquet")
    within = (found["prediction_low"] <= cost[19:]) & (cost[19:] <= found["prediction_high"])
    assert within.mean() > 0.75
    assert (found["prediction_high"] - found["prediction_low"]).max() < 3 * cost.std()


def test_too_few_rows_get_predictions_and_no_interval(predict):
    write_new(NEW.assign(ill=RISK), labelled=6)
    code, text, _ = predict("-m", "linear")
    found = pd.read_csv("out.csv")
    assert code == 0 and "90%" not in text
    assert found["prediction"].notna().all() and found["prediction_low"].isna().all()


def test_text_stays_text_and_numbers_stay_as_they_were_written(predict):
    notes = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", " \t=1", "-5", "-1,5e3", "007", 'a;"b"\nc', "NA"]
    table = NEW.assign(**{"=note": np.resize(notes, len(NEW)), "Prediction": "mine"})
    write_new(table.replace({"ill": {"ill": "=ill"}}), sep=";", decimal=",")
    assert predict("-m", "linear", "--drop", "=note")[0] == 0
    header, *rows = rows_of("out.csv", delimiter=";")
    assert header[5:8] == ["'=note", "Prediction", "prediction_2"]
    assert [row[5] for row in rows[:10]] == [*(f"'{n.lstrip(' ')}" for n in notes[:5]), *notes[5:]]
    assert [row[:5] for row in rows] == [r[:5] for r in rows_of("new.csv", delimiter=";")[21:]]
    assert {row[7] for row in rows} == {"'=ill", "well"}
    assert all(re.fullmatch(r"[01](,\d+)?|\d(,\d+)?e-\d+", row[8]) for row in rows)


def test_a_row_of_units_an_empty_row_and_a_total_get_no_prediction(predict):
    write_new(NEW.drop(columns="noise"))
    predict("-m", "linear", out="clean.csv")
    header, *rows = Path("new.csv").read_text().splitlines()
    total = f"{NEW['age_years'].sum()},{NEW['weight_kg'].sum():.1f},Total,"
    Path("new.csv").write_text("\n".join([header, "years,kg,,", *rows, ",,,", total]))
    assert predict("-m", "linear")[0] == 0
    assert rows_of("out.csv") == rows_of("clean.csv")


def test_the_labelled_rows_may_come_after_many_others(predict):
    others = people(1100, 2)[0].assign(ill=None)
    pd.concat([others, NEW[:1].assign(ill="rare"), NEW[1:20]]).to_csv("new.csv", index=False)
    assert predict("-m", "linear")[0] == 0 and len(rows_of("out.csv")) == 1101


def test_dates_are_shared_and_can_order_the_rows(predict, old):
    days = pd.Series(pd.date_range("2020-01-01", periods=600).strftime("%d.%m.%Y"))
    old.assign(Seen=days).to_csv("old.csv", index=False)
    write_new(NEW.assign(seen=days.mask(days.index == 30, "31.12.9999").mask(days.index == 31)))
    code, text, _ = predict("--upstream", "old.csv", *TRANSFER, "--time", "seen")
    assert code == 0 and "share 1 of" in text


def test_a_large_tables_names_are_carried_along_in_order(predict, monkeypatch):
    monkeypatch.setitem(LIMITS, "categories", 100)
    monkeypatch.setattr("fewtab.sklearn_api.predicting.command.VALUES_AT_ONCE", 1)
    names = ["".join(chr(97 + int(digit)) for digit in str(row)) for row in NEW.index]
    write_new(NEW.assign(name=names))
    assert predict("-m", "linear")[0] == 0
    assert pd.read_csv("out.csv")["name"].tolist() == names[LABELLED:] and accuracy() > 0.8


@pytest.mark.parametrize(
    ("options", "out", "cause"),
    [
        ((), "new.csv", "an input"),
        ((), "link.csv", "an input"),
        (("--upstream", "old.csv"), "./old.csv", "an input"),
        ((), "out.xlsx", ".csv"),
        (("--match", "Age=age_years"), "out.csv", "--upstream"),
        (("--upstream", "old.csv", "--match", "Age"), "out.csv", "OLD=NEW"),
        (("--upstream", "old.csv", "--match", "Agee=age_years"), "out.csv", "Agee"),
        (("--upstream", "old.csv", "--match", "Age=age_yrs"), "out.csv", "age_yrs"),
        (("--upstream", "gone.safetensors"), "out.csv", "gone.safetensors"),
        (("--drop", "nose"), "out.csv", "noise"),
        (("--upstream", "old.csv", "-m", "upstream-only"), "out.csv", "reference"),
        (("-m", "carryover"), "out.csv", "upstream table"),
    ],
)
def test_bad_input_is_named_and_no_file_changes(predict, old, options, out, cause):
    write_new()
    Path("link.csv").symlink_to("new.csv")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    code, _, error = predict(*options, out=out)
    assert code == 2 and cause in error
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_run_keeps_each_match_apart_and_reuses_only_the_same_one(cli, old):
    NEW.drop(columns="smoker").to_csv("new.csv", index=False)

    def runs(*match):
        options = {"target": "ill", "upstream": "old.csv", "subsets": 2, "seeds": 1}
        made = fewtab.run("fewshot", "new.csv", "lr-transfer", match=match, reports=None, **options)
        made = made.query("method == 'lr-transfer' and metric == 'accuracy'")
        return made["setting"].iloc[0], made["value"].mean()

    right = runs("Age=age_years", "weight_lb=weight_kg[scale=0.4536]")
    wrong = runs("Age=age_years", "weight_lb=weight_kg[scale=-0.4536,offset=150]")
    assert right[0] != wrong[0] and right[1] > wrong[1] + 0.05
    assert runs("weight_lb=weight_kg[ scale=0.45360 ]", "Age=age_years") == right
    command = "run", "fewshot", "-d", "new.csv", "--target", "ill", "--dry-run"
    assert cli(*command, "--match", "Age=age_years")[0] == 2
    assert cli(*command, "--upstream", "old.csv", "--match", "Age=age_years")[0] == 0
