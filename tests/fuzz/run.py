"""Fuzz one parser at length: python -m tests.fuzz.run PARSER [SECONDS] [FIRST_SEED]

PARSER is specs, experiments, results or models. SECONDS is 600 by default. Each
kind of failure is printed once with its seed, and 0 seconds from that seed repeats it.
"""

import itertools
import logging
import os
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter

from fewtab import InputError
from tests.fuzz.parsers import PARSERS

SECONDS_FOR_A_TRY = 20
MOST_BYTES = 4 * 10**9


class Hang(BaseException):
    pass


def hang(*_):
    raise Hang


def fuzz(name, seconds=600, first_seed=0):
    attempt, outcomes = PARSERS[name](), Counter()
    end, before = time.monotonic() + seconds, time.process_time()
    for seed in itertools.count(first_seed):
        signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_TRY)
        try:
            attempt(random.Random(seed))
            outcomes["taken"] += 1
        except InputError:
            outcomes["refused"] += 1
        except (Exception, Hang) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} in {last.name}, line {last.lineno}"
            if kind not in outcomes:
                print(f"Seed {seed}:\n{traceback.format_exc()}", flush=True)
            outcomes[kind] += 1
        if time.monotonic() >= end:
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    used = f"{time.process_time() - before:.0f} s of processor time"
    print(f"{name}, seeds {first_seed} to {seed}, {used}: {dict(outcomes)}")
    return not outcomes.keys() - {"taken", "refused"}


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"FEWTAB_CACHE": folder, "FEWTAB_OFFLINE": "1"}
        sys.exit(not fuzz(sys.argv[1], *map(int, sys.argv[2:])))
