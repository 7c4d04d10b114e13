"""The arena's tables and pairs, from the real files."""

import gzip
from urllib.parse import urlsplit

import pytest

from fewtab.config import experiment
from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.catalogue.fingerprints import recorded
from fewtab.datasets.catalogue.harmonised import RECIPES
from fewtab.datasets.dataset import is_categorical, levels_of
from fewtab.datasets.download.published import GITHUB
from fewtab.datasets.loading import Loader
from fewtab.protocols.fewshot import FewShot
from fewtab.utils.errors import InputError
from tests.benchmark.datasets.stand_in import StandIn

ARENA = experiment.read(experiment.locate("arena"))
PAIRS = [name for name, entry in catalogue().items() if entry.pair]
TABLES = [*(name for name in ARENA.datasets if not catalogue()[name].is_pair), "page_blocks"]
SHARED = dict(zip(PAIRS, [60, 10, 4, 7, 5, 8, 6, 9, 5, 6, 10, 6, 21, 5, 7, 6, 11, 27], strict=True))
#: The populations differ: in age, by design, and in the firms that book each hotel.
APART = {
    "nmes_1988-to-german_health_1984": ["age"],
    "hotel_city-to-hotel_resort": ["company"],
}


@pytest.fixture(scope="module")
def loader():
    return Loader(offline=True)


def test_each_table_has_a_source_a_credit_and_something_to_check_it_by():
    assert (len(TABLES), len(PAIRS)) == (62, 18) and set(PAIRS) <= set(ARENA.datasets)
    for entry in map(catalogue().get, TABLES):
        assert entry.credit and entry.name in recorded()
        assert entry.openml or (entry.url.startswith(GITHUB) and len(entry.sha256) == 64)


def test_a_task_whose_scored_table_shares_rows_with_a_development_table_is_not_held_out():
    def family(name):
        entry = catalogue()[name]
        if entry.made_from:
            return family(entry.made_from[-1])
        return entry.family or entry.sample_of or name

    seen = set(map(family, ARENA.design_datasets))
    assert {name for name in ARENA.datasets if family(name) in seen} <= {*ARENA.design_datasets}


@pytest.mark.slow
def test_each_table_is_the_catalogues(real_data, loader):
    for name in TABLES:
        dataset = loader.load(name)
        assert (dataset.features.shape, dataset.sample) == (catalogue()[name].shape, False)
        assert dataset.key == recorded()[name]["order"], name


def overlap(one, other):
    """The share of one column's values that are among the other's levels, or in its range."""
    one, other = one.dropna(), other.dropna()
    if is_categorical(one):
        return one.isin(levels_of(other)).mean()
    return one.between(*other.quantile([0.01, 0.99])).mean()


def disagreeing(dataset, names):
    found = []
    for name in names:
        old, new = dataset.upstream.features[name], dataset.features[name]
        if min(overlap(old, new), overlap(new, old)) < (2 / 3 if is_categorical(new) else 1 / 3):
            found.append(name)
    return found


@pytest.mark.slow
def test_shared_columns_agree_in_range_and_levels(real_data, loader):
    for name in PAIRS:
        dataset = loader.load(name)
        split = FewShot(partition="random").split(dataset, 1)
        assert len(split.shared) == SHARED[name], name
        assert split.columns == list(dataset.features)
        assert dataset.upstream.target == dataset.target, name
        assert disagreeing(dataset, split.shared) == APART.get(name, []), name
        assert not any("recoding" in w for w in (*dataset.warnings, *dataset.upstream.warnings))
    acs = loader.load("1995_income-to-acs_2012")
    assert (len(acs.y), acs.y.sum()) == (959, 231)


def test_the_development_tasks_are_whole_families_that_share_no_table_with_the_others():
    assert len(RECIPES) == 30 and set(RECIPES) <= set(ARENA.datasets)
    used = {True: set(), False: set()}
    for name, recipe in RECIPES.items():
        used[name in ARENA.design_datasets] |= {recipe.family, *recipe.sources}
    assert used[True] and not used[True] & used[False]


@pytest.mark.slow
def test_harmonised_columns_agree_in_range_and_levels(real_data, loader):
    apart = {}
    for name in RECIPES:
        dataset = loader.load(name)
        for table in (dataset, dataset.upstream):
            assert table.key == recorded()[table.name]["order"], table.name
        assert dataset.upstream.target == dataset.target, name
        if columns := disagreeing(dataset, FewShot().split(dataset, 0).shared):
            apart[name] = columns
    assert apart == {
        "alcohol_share": ["children"],  # the British sample has only families of one or two
        "diamonds_singapore": ["clarity"],  # that seller has only clear stones
        "michigan_high_schools": ["log_enrolment", "benefits"],  # of another kind of school
    }


@pytest.mark.slow
def test_harmonised_pairs_are_the_same_when_their_sources_are_downloaded(real_data, monkeypatch):
    with StandIn() as github:
        for source in (source for name in RECIPES for source in catalogue()[name].sources):
            content = gzip.decompress(files.find(source)[0].read_bytes())
            github.replies[urlsplit(source.url).path] = [(200, content)]
        monkeypatch.delenv("FEWTAB_DATA")
        monkeypatch.setenv("FEWTAB_GITHUB_SERVER", github.url)
        for name in RECIPES:
            dataset = Loader().load(name)
            for table in (dataset, dataset.upstream):
                assert table.key == recorded()[table.name]["order"], table.name
        assert len(github.asked) == len(github.replies)


def test_a_source_that_is_not_the_published_file_is_named(data_folder):
    wages = "earnings,gender,age,region,education\n20,male,30,South,12\n"
    (data_folder / "AER_CPSSW8.csv").write_text(wages)
    (data_folder / "carData_SLID.csv").write_text("wages,sex\n10,Male\n")
    with pytest.raises(InputError, match="carData_SLID"):
        Loader(offline=True).load("canada_wage")
    (data_folder / "carData_SLID.csv").write_text("wages,sex,age,education,language\n1,Male,2,3,a")
    assert "differs" in Loader(offline=True).load("canada_wage").warnings[0]
