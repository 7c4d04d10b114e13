"""Removing local paths from text, because results are shared."""

import re

QUOTED = re.compile(r"""(?<=["'])(?:[A-Za-z]:)?[/\\][^"'\n]*[/\\](?=[^/\\"'\n]*["'])""")
BARE = re.compile(r"""(?<![^\s(=\[])(?:[A-Za-z]:)?[/\\](?:[^\s/\\"']+[/\\])+""")


def without_paths(text: str) -> str:
    """Cut each absolute path down to its last part.

    >>> without_paths('File "/home/a b/plugin.py", and /tmp/x/w.bin from https://a.org/b/c')
    'File "plugin.py", and w.bin from https://a.org/b/c'
    """
    return BARE.sub("", QUOTED.sub("", text))
