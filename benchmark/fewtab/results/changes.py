"""What differs between the makings of two cells, in words."""

from fewtab.results.schema import Cell
from fewtab.utils.hashing import digest


def changes(old: Cell, new: Cell, most_modules: int | None = None) -> list[str]:
    found = ["the data or its split changed"] * (old.split != new.split)
    for kind in old.made_by | new.made_by:
        before, now = old.made_by.get(kind, {}), new.made_by.get(kind, {})
        names = sorted(n for n in before | now if digest(before.get(n)) != digest(now.get(n)))
        if names and kind == "code":
            shown = names[:most_modules]
            found.append(f"the code of {', '.join(shown)}{' and more' * (shown != names)} changed")
        elif names and kind in ("files", "tuning", "figures"):
            found.append(f"its {kind} changed ({', '.join(names)})")
        else:
            found += [f"{name} was {before.get(name)} and is {now.get(name)}" for name in names]
    return found
