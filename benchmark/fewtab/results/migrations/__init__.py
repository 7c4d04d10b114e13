"""Opening the results of earlier releases."""

from fewtab.results.migrations.format_1 import from_format_1, is_unchanged_plugin

__all__ = ["from_format_1", "is_unchanged_plugin"]
