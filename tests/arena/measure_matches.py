"""The precision and recall of the matches that `predict` proposes, on the arena's raw tables.

python -m tests.arena.measure_matches development --list
python -m tests.arena.measure_matches held-out

The truth is the arena's own matching, which is model-labelled. Columns that have the same name in
both tables are shared without any proposal, and count neither for nor against it.
"""

import argparse
import logging
from collections import Counter

import numpy as np
import pandas as pd

from fewtab.config.matches import text_of
from fewtab.config.recodings import ColumnRule
from fewtab.config.tables import folded, paired_names
from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import lookup
from fewtab.datasets.catalogue.harmonised import RECIPES
from fewtab.datasets.dataset import is_categorical
from fewtab.datasets.loading import Loader
from fewtab.datasets.recoding import applied
from fewtab.datasets.user.columns import Hints, type_columns
from fewtab.datasets.user.matching.profiles import profile_of
from fewtab.datasets.user.matching.proposals import propose
from tests.arena.pairs import GROUPS, pairs_of


def recoded_pair(entry):
    """Return the two raw tables, and for each side the shared columns with their raw sources."""
    tables, sides = [], []
    for side in (entry.pair.upstream, entry.pair.downstream):
        table = Loader().load(side.table).features
        rules = {name: ColumnRule() for name in table if name not in side.drop}
        for name, rule in side.columns.items():
            if not rule.keep:
                rules.pop(rule.column or name, None)
        made = {}
        for name, rule in (rules | side.columns).items():
            for source in paired_names([rule.column or name], table.columns).values():
                made[folded(name)] = applied(side.table, table[source], rule), {source}
        tables.append(table)
        sides.append(made)
    return tables, [{name: side[name] for name in sides[0] if name in sides[1]} for side in sides]


def harmonised_pair(entry):
    """Find what each shared column is made from, by shuffling one raw column at a time."""
    raw = [files.read(source, files.find(source)) for source in entry.sources]
    raw = [table.rename(columns=lambda name: name.replace(".", "_")) for table in raw]
    harmonise, tables, sides = RECIPES[entry.name].harmonise, [], []

    def made(side, table):
        columns = harmonise(*(table if i == side else raw[i] for i in (0, 1)))
        return {name: both[side] for name, both in columns.shared.items()} | {
            None: columns.target[side]
        }

    for side, table in enumerate(raw):
        before = made(side, table)
        sources = {name: set() for name in before}
        order = np.random.default_rng(0).permutation(len(table))
        for column in table:
            after = made(side, table.assign(**{column: table[column].to_numpy()[order]}))
            for name in before:
                if _differ(before[name], after[name]):
                    sources[name].add(column)
        # A user names the target, and the row names are no column of the published table.
        features = table.drop(columns=[*sources.pop(None), "rownames"], errors="ignore")
        tables.append(type_columns(features, Hints()).frame)
        sides.append({name: (before[name], sources[name] & {*tables[-1]}) for name in sources})
    return tables, sides


def _differ(one, other):
    """Compare the rows that both have. A column that only filters rows moves a mean a little."""
    one, other = one.align(other, join="inner")
    if pd.api.types.is_numeric_dtype(one):
        return ((one - other).abs() > 0.1 * one.std()).mean() > 0.005
    return (one.fillna("") != other.fillna("")).mean() > 0.005


def converts_correctly(rule, old, new, old_shared, new_shared):
    """Say whether the rule, followed by the arena's recoding of `new`, gives its recoding of `old`.

    Nine in ten levels must agree, and half of the numbers within a quarter of a deviation.
    """
    ours = applied("old", old, rule).set_axis(old.index)
    known = pd.DataFrame({"raw": new, "shared": new_shared}).dropna()
    ours, truth = ours.dropna().align(old_shared.dropna(), join="inner")
    if is_categorical(ours) or not pd.api.types.is_numeric_dtype(truth):
        lookup = dict(zip(known["raw"].astype(object), known["shared"].astype(str), strict=True))
        lookup |= {k.casefold(): v for k, v in lookup.items() if isinstance(k, str)}
        levels = ours.astype(object).map(lambda x: x.casefold() if isinstance(x, str) else x)
        found = levels.map(lookup)
        return found.notna().any() and (found == truth.astype(str))[found.notna()].mean() >= 0.9
    line = np.polyfit(known["raw"], known["shared"].astype(float), 1)
    return (np.polyval(line, ours) - truth).abs().median() <= 0.25 * truth.std()


def measured(name, listing):
    entry = lookup(name)
    (old, new), (ours, theirs) = (recoded_pair if entry.pair else harmonised_pair)(entry)
    by_name = set(paired_names(old.columns, new.columns).items())
    truth = {key: {(a, b) for a in ours[key][1] for b in theirs[key][1]} for key in ours}
    wanted = {key for key, pairs in truth.items() if pairs and not pairs & by_name}
    counts, found = Counter(wanted=len(wanted)), set()
    for column, rule in propose(*([profile_of(t[c]) for c in t] for t in (old, new))).items():
        pair = rule.column, column
        keys = [key for key, pairs in truth.items() if pair in pairs]
        converted = any(
            converts_correctly(rule, old[pair[0]], new[column], ours[key][0], theirs[key][0])
            for key in keys
        )
        kind = "recodings" if pair in by_name else "pairs"
        counts.update({kind: 1, f"right {kind}": bool(keys), f"converted {kind}": int(converted)})
        found.update(keys)
        if listing:
            verdict = "right" if converted else "other conversion" if keys else "wrong"
            print(f"  {name}: {verdict}: {text_of(column, rule)}")
    for key in sorted(wanted - found) if listing else ():
        print(f"  {name}: missed: {sorted(truth[key])}")
    return counts + Counter(found=len(wanted & found))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--list", action="store_true", help="show each proposal and each miss")
    options = parser.parse_args()
    logging.disable()
    total = sum((measured(name, options.list) for name in pairs_of(options.group)), Counter())
    for title, part, whole in [
        ("Precision", "right pairs", "pairs"),
        ("Recall", "found", "wanted"),
        ("Right pairs whose conversion is right too", "converted pairs", "right pairs"),
        ("Right conversions for columns of one name", "converted recodings", "recodings"),
    ]:
        print(f"{title}: {total[part]} of {total[whole]}, {total[part] / max(total[whole], 1):.0%}")


if __name__ == "__main__":
    main()
