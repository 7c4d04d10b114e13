import numpy as np
import pytest

from fewtab.config.description import Description
from fewtab.statistics import Estimate, gains, pooled
from fewtab.statistics.cells import Scores
from fewtab.statistics.verdicts import Evidence, Obstacle, judge

NOISE = np.random.default_rng(0).normal(0, 0.01, (2, 30))
CLAIM = {"setting": "s", "better": ["a"], "worse": ["b"], "datasets": ["d"]}


def evidence(gap, metric="accuracy"):
    tables = 0.5 + NOISE + [[gap], [0]]
    scores = [Scores(metric, {(i, 0, 0): x for i, x in enumerate(t)}, 30) for t in tables]
    return Evidence(scores[0].definition, tuple(scores))


def judged(by_dataset, **description):
    claims = [CLAIM | {"datasets": [*by_dataset]}]
    described = Description(title="t", **{"claims": claims} | description)
    return judge(described, lambda case: by_dataset[case.dataset])


@pytest.mark.parametrize(("permanent", "family"), [(True, 1), (False, 2)])
def test_a_run_that_is_still_due_counts_in_holms_family(permanent, family):
    (alone,) = judged({"d": evidence(0.01)})
    first, second = judged({"d": evidence(0.01), "e": Evidence(None, Obstacle("", (), permanent))})
    assert (first.family, first.p) == (family, pytest.approx(family * alone.p))
    assert second.word == "not tested"


def test_another_reading_does_not_weaken_a_test():
    readings = [{"name": name, "setting": "s", "method": name} for name in "ac"]
    claims = [CLAIM | {"better": ["a", "c"]}]
    for given, family in ((readings, 1), ([], 2)):
        verdicts = judged({"d": evidence(0.01)}, claims=claims, readings=given)
        assert [verdict.family for verdict in verdicts] == [family, family]


def test_where_lower_is_better_both_gains_are_positive_in_the_claims_favour():
    published = [{"source": "p", "setting": "s", "figures": {"a": {"d": 1.0}, "b": {"d": 1.5}}}]
    (verdict,) = judged({"d": evidence(-0.1, "rmse")}, published=published)
    assert verdict.gain.mean == pytest.approx(0.1 + NOISE[1].mean() - NOISE[0].mean())
    assert (verdict.word, verdict.published, verdict.beside_published) == ("supported", 0.5, -1)


@pytest.mark.parametrize(("true_gain", "family"), [(1.0, 1), (3.0, 1), (3.0, 20)])
def test_power_is_the_share_of_simulated_studies_that_find_the_gain(true_gain, family):
    samples = np.random.default_rng(0).normal(true_gain, 10**0.5, (4000, 10))
    studies = [Estimate(x.mean(), x.std(ddof=1) / 10**0.5, 9) for x in samples]
    found = np.mean([study.mean > 0 and study.p() < 0.05 / family for study in studies])
    assert gains.power(Estimate(0, 1, 9), true_gain, family) == pytest.approx(found, abs=0.025)


def test_the_mean_gain_has_welchs_degrees_of_freedom_up_to_a_cap():
    mean = pooled.over_these_datasets([Estimate(1.0, 3.0, 9), Estimate(3.0, 4.0, 9)])
    assert mean[:3] == pytest.approx((2.0, 2.5, 625 / (81 / 9 + 256 / 9)))
    mean = pooled.over_these_datasets([Estimate(1.0, 3.0, 4), Estimate(3.0, 4.0, 9)])
    assert mean[:3] == pytest.approx((2.0, 2.5, 2 * 4))
