"""The table of speeds, which is written again as each row comes, so that a cut loses none."""

import torch
from torch.backends.cpu import get_cpu_capability

from fewtab.results import provenance


class Findings:
    def __init__(self, path, device, columns):
        hardware = provenance.hardware(device)
        self.title = f"On {hardware}, with torch {torch.__version__} and {get_cpu_capability()}"
        self.path, self.columns, self.rows, self.notes = path, columns, [], []

    def row(self, *cells):
        self.rows.append([*cells, *[""] * (len(self.columns) - len(cells))])
        self._write()

    def note(self, text):
        self.notes.append(text)
        self._write()

    def lines(self):
        rule = ["---", *["--:"] * (len(self.columns) - 1)]
        table = [f"| {' | '.join(cells)} |" for cells in (self.columns, rule, *self.rows)]
        return [*table, "", *(f"- {text}" for text in self.notes)]

    def _write(self):
        if self.path:
            self.path.write_text("\n".join([f"{self.title}:", "", *self.lines(), ""]), "utf-8")


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f} ms"
