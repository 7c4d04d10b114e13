"""Compiling LaTeX, and reading the PDF back."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = ("pdflatex", "bibtex", "pdftotext", "pdffonts")
needs_latex = pytest.mark.skipif(
    not all(map(shutil.which, PROGRAMS)), reason=f"it needs {', '.join(PROGRAMS)}"
)


def call(*command, folder="."):
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    printed = done.stdout.decode(errors="replace")
    assert done.returncode == 0, printed[-1000:]
    return printed


def compiled(folder):
    """The text of `main.tex`, which must compile without a fault."""
    latex = ("pdflatex", "-halt-on-error", "main")
    for command in (latex, ("bibtex", "main"), latex, latex):
        call(*command, folder=folder)
    return checked_text(Path(folder, "main.pdf"))


def checked_text(pdf):
    """All must fit its page, and every reference resolve."""
    log = pdf.with_suffix(".log").read_text("latin-1")
    faults = "Overfull|too large|undefined|multiply|Missing character"
    assert re.findall(f".*(?:{faults}).*", log) == []
    assert "Warning" not in pdf.with_suffix(".blg").read_text("latin-1")
    return text_in(pdf)


def text_in(pdf):
    """Publishers refuse Type 3 fonts."""
    assert "Type 3" not in call("pdffonts", pdf)
    return " ".join(call("pdftotext", "-raw", pdf, "-").split())
