"""Loading a table as a user's own."""

from pathlib import Path

from fewtab import OwnTable
from fewtab.datasets.loading import Loader


def load(content, name="t.csv", **options):
    """`content` is a file's, or a DataFrame, or None for the file as it is."""
    if isinstance(content, str | bytes):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    source = Path(name) if isinstance(content, str | bytes | None) else content
    loader = Loader(user_tables={"t": OwnTable(source=source, **{"target": "label"} | options)})
    dataset = loader.load("t")
    loader.refuse_unknown_columns()
    return dataset


def with_values(*values, **options):
    lines = [f'"{value}",{"ab"[i % 2]}' for i, value in enumerate(values)]
    return load("\n".join(["x,label", *lines]), **options)


def column(*values, **options):
    return with_values(*values, **options).features["x"]
