"""The record of what a plugin read, and how two records relate.

A record maps the name of each input to a digest of its state. It holds no absolute path and no
variable's value, so that results can be shared.
"""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, cast

Inputs = dict[str, str]
#: `code` is a module's file or a package's folder, and `variables` stands for all the environment
#: variables whose names start alike.
Kind = Literal["file", "folder", "link", "code", "module", "variable", "variables"]
#: Where a recorded path starts: at the plugin's folder or at the working folder. A path that is
#: `elsewhere` is recorded only by its digest.
Anchor = Literal["plugin", "cwd", "elsewhere", ""]

ABSENT = "absent"
#: The input changed while the runs were made, so no later state matches it.
UNSETTLED = "unsettled"
#: The plugin turned out to write this file itself, so it is no input.
WRITTEN = "written"

NOUNS = {
    "file": "the file",
    "folder": "the list of files in",
    "link": "the link",
    "code": "the code in",
    "module": "the module",
    "variable": "the environment variable",
    "variables": "an environment variable that starts with",
}


class Name(NamedTuple):
    """An input's name, taken apart."""

    kind: Kind
    anchor: Anchor
    #: For a folder, the suffixes of the files that the plugin writes there. Those files are
    #: ignored.
    ignored: tuple[str, ...]
    target: str

    def __str__(self) -> str:
        ignored = "".join(f"*{suffix}/" for suffix in self.ignored)
        return f"{self.kind}|{self.anchor}|{ignored}|{self.target}"

    @classmethod
    def parse(cls, text: str) -> "Name":
        """Take a name apart.

        >>> Name.parse("folder|plugin|*.log/|conf")
        Name(kind='folder', anchor='plugin', ignored=('.log',), target='conf')
        """
        kind, anchor, ignored, target = [*text.split("|", 3), "", "", ""][:4]
        suffixes = tuple(part[1:] for part in ignored.split("/")[:-1])
        return cls(cast(Kind, kind), cast(Anchor, anchor), suffixes, target)


def combined(*records: Mapping[str, str]) -> Inputs:
    """Make the record of work that depends on all of these.

    >>> combined({"a": "1", "b": "1"}, {"a": "1", "b": "2", "c": "3"})
    {'a': '1', 'b': 'unsettled', 'c': '3'}
    """
    whole: Inputs = {}
    for record in records:
        for name, state in record.items():
            if (before := whole.setdefault(name, state)) != state:
                whole[name] = WRITTEN if WRITTEN in (before, state) else UNSETTLED
    return dict(sorted(whole.items()))


def differing(one: Mapping[str, str], other: Mapping[str, str]) -> list[str]:
    """List the inputs that both records have, in different states."""
    common = sorted(one.keys() & other.keys())
    return [n for n in common if one[n] != other[n] and WRITTEN not in (one[n], other[n])]


def described(names: Iterable[str], most: int = 3) -> str:
    """Name the first few inputs in words.

    >>> described(["file|plugin||conf/model.yaml", "variable|||SIGN"])
    'the file conf/model.yaml and the environment variable SIGN'
    """
    phrases = list(dict.fromkeys(_phrase(Name.parse(name)) for name in names))
    if len(phrases) > most:
        phrases[most - 1 :] = [f"{len(phrases) - most + 1} other inputs"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _phrase(name: Name) -> str:
    target = PurePosixPath(name.target).name if name.anchor == "elsewhere" else name.target
    return f"{NOUNS.get(name.kind, name.kind)} {'its folder' if target == '.' else target}"
