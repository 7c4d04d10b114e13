"""Small random changes to text, bytes and nested values."""

import copy
import math

ODD_VALUES = [
    *(None, True, False, 0, 1, 2, -1, 7, 10**6, 10**30, -(10**30), 10**400),
    *(0.0, 0.5, -0.5, 1e-320, 1e308, -1e308, math.inf, math.nan),
    *("", " ", ".", "..", "a/b", "~nobody/a.py:A", "a\0b", "a\nb", "x" * 300, "猫", "\\$_{|<"),
    *("NaN", "svm[", "[]", ":", "a:", ":b", "a.py", "a.py:", "accuracy", "rmse", "ok", "all"),
    *([], [[]], [""], [0], [None], [1.5, 2.5], ["a", "a"], {}, {"": ""}, {"a": {}}, {"0": 1}),
]
PIECES = [
    *"[](){}=,'\"\\#:;.-+*~ \n\t\0%@`",
    *("lambda", "None", "true", "1e999", "1j", "0x", "9" * 400, "b''", "f'{", "'''", "\\ud800"),
    *("\ud800", "é", "猫", "**", "...", "(" * 300, "[" * 3000, "-" * 3000, "{a=" * 1000, "{[]}"),
]


def mutated_text(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        end, other = start + rng.choice([0, 0, 1, 3, 12]), rng.randrange(len(text) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES), "", text[other : other + 9]])
        text = text[:start] + piece + text[end:]
    return text


def mutated_bytes(content, rng):
    start = rng.randrange(rng.choice([min(16, len(content)), len(content)]))
    end = rng.choice([start, start + 1, start + 1, start + 8, len(content)])
    return content[:start] + rng.randbytes(rng.choice([0, 1, 1, 8])) + content[end:]


def mutated_value(value, rng):
    """A copy in which a few parts are replaced, removed, doubled or renamed."""
    value = copy.deepcopy(value)
    for _ in range(rng.choice([1, 1, 1, 1, 2, 3])):
        if not value:
            break
        (holder, key), (elsewhere, other) = _place(value, rng), _place(value, rng)
        like = [odd for odd in ODD_VALUES if type(odd) is type(holder[key])] or ODD_VALUES
        match rng.randrange(12):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(elsewhere[other])
            case 2 if isinstance(holder, list):
                holder.insert(key, copy.deepcopy(holder[key]))
            case 2:
                holder[str(rng.choice([other, rng.choice(ODD_VALUES)]))] = holder.pop(key)
            case 3 if isinstance(holder[key], str):
                holder[key] = mutated_text(holder[key], rng)
            case 4:
                holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
            case _:
                holder[key] = copy.deepcopy(rng.choice(like))
    return value


def _place(holder, rng):
    """A list or dictionary within `holder`, and one of its keys."""
    keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    nested = [1 + 4 * isinstance(holder[key], dict | list) for key in keys]
    (key,) = rng.choices(keys, nested)
    inner = holder[key]
    if inner and isinstance(inner, dict | list) and rng.random() < 0.95:
        return _place(inner, rng)
    return holder, key
