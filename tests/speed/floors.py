"""The CPU's ratios in docs/performance.md, and when a measurement falls too far below them."""

#: A ratio can move by a quarter between measurements, so only a larger fall fails.
LEAST_SHARE = 0.6
#: The harness may take this many times as long as a bare loop.
MAX_OVERHEAD = 1.1

#: For each work, instruction set and dataset: the ratio to the plain loop, and to the compiled one.
DOCUMENTED = {
    ("cell", "AVX512", "htru"): (6.9, 2.3),
    ("cell", "AVX512", "eye"): (5.1, 3.1),
    ("cell", "AVX512", "elevators"): (6.5, 3.0),
    ("cell", "AVX512", "jannis-sample"): (4.6, 3.8),
    ("cell", "AVX512", "cardio"): (26.2, 20.8),
    ("cell", "AVX2", "eye"): (3.8, 2.4),
    ("epoch", "AVX512", "htru"): (3.2, 3.4),
    ("epoch", "AVX512", "eye"): (3.4, 4.0),
    ("epoch", "AVX512", "elevators"): (3.7, 5.2),
    ("epoch", "AVX512", "jannis-sample"): (5.0, 5.4),
    ("epoch", "AVX512", "cardio"): (3.3, 3.4),
    ("epoch", "AVX2", "eye"): (3.3,),
    ("step", "AVX512", "blastchar"): (4.3, 4.1),
    ("step", "AVX512", "bank_marketing"): (3.6, 3.0),
    ("step", "AVX2", "blastchar"): (2.3,),
    ("step", "AVX2", "bank_marketing"): (1.8,),
}


def shortfalls(place, ratios):
    """Say which of the ratios to the plain loop and the compiled one are below their floors."""
    yardsticks = "plain loop", "compiled version"
    return [
        f"On {place[2]}, the {place[0]} is {ratio:.1f} times as fast as the {yardstick}. The "
        f"documented ratio is {documented}, and the floor is {LEAST_SHARE * documented:.1f}."
        for yardstick, ratio, documented in zip(
            yardsticks, ratios, DOCUMENTED.get(place, ()), strict=False
        )
        if ratio < LEAST_SHARE * documented
    ]


def excess(overheads):
    """Say so if every round is over the limit. The harness is near it, so one round may be."""
    if min(overheads) <= MAX_OVERHEAD:
        return []
    return [
        f"The harness takes at least {min(overheads):.2f} times as long as a bare loop, and its "
        f"limit is {MAX_OVERHEAD}."
    ]
