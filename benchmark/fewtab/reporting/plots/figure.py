"""A figure that keeps its text as text, whoever saves it."""

import io
import warnings
from typing import Any

import matplotlib
import matplotlib.figure

from fewtab.reporting.plots import fonts

#: Publishers refuse the Type 3 fonts that matplotlib embeds by default. The salt fixes SVG's ids.
SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "fewtab",
}


class Figure(matplotlib.figure.Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", fonts.WARNINGS)
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows it, even where pyplot was never imported."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
