"""A few seeded tries on each parser. `python -m tests.fuzz.run` makes many more."""

import random

import pytest

from fewtab import InputError
from tests.fuzz.parsers import PARSERS

TRIES = {"specs": 300, "experiments": 30, "results": 20, "models": 60}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_taken_or_refused_with_a_message(name):
    attempt, refusals = PARSERS[name](), []
    for seed in range(TRIES[name]):
        try:
            attempt(random.Random(seed))
        except InputError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < TRIES[name] and all(refusals)
