"""How an experiment file lays out a table as its paper prints it."""

from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fewtab.plugins.specs import Name

Places = Annotated[int, Field(ge=0, le=30)]


class Line(BaseModel):
    """A row or a column. A cell takes each key from its column, else its row, else its table."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    #: By default it is the method's label or the dataset's title.
    label: str = ""
    setting: str | None = None
    method: Name | None = None
    dataset: str | None = None
    places: Places | None = None
    #: A cheaper form of the method, which is shown with a mark where the method has no score.
    cut_down: Name | None = None
    #: Show the method's gain over this other method.
    over: Name | None = None
    #: Show a fact about the data, such as `rows`, and no score.
    quantity: str | None = None
    #: Show the mean absolute change from this other setting, over the table's datasets.
    change_from: str | None = None
    #: The published figures of such changes, by the label of their row.
    figures: dict[str, float] = {}
    #: The datasets on which the paper leaves this line empty.
    without: tuple[str, ...] = ()


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda line: {key: line} if isinstance(line, str) else line)


class Place(NamedTuple):
    """What one cell of a paper's table shows."""

    row: Line
    column: Line
    keys: Line


class PaperTable(Line):
    title: str
    setting: str
    #: A plain name stands for a method among the rows, and for a dataset among the columns.
    rows: tuple[Annotated[Line, _short_for("method")], ...] = Field(min_length=1)
    columns: tuple[Annotated[Line, _short_for("dataset")], ...] = Field(min_length=1)
    #: The heading of the first column.
    corner: str = "Method"
    percent: bool = False
    #: Show the published ± too.
    spread: bool = False
    #: Put the table on a linked page, and not on the report's first page.
    own_page: bool = False
    #: A sentence that stands above the table.
    note: str = ""

    @model_validator(mode="after")
    def _each_cell_is_named(self) -> Self:
        for *_, keys in self.cells():
            if not ((keys.method or keys.quantity) and (keys.dataset or keys.change_from)):
                raise ValueError("each cell needs a dataset, and a method or a quantity")
        return self

    def cells(self) -> list[Place]:
        """List the cells row by row."""
        keys = set(Line.model_fields) - {"label"}

        def merged(*lines: Line) -> Line:
            found: dict[str, Any] = {}
            for line in lines:
                found |= line.model_dump(include=keys, exclude_defaults=True)
            return Line.model_construct(**found)

        return [Place(r, c, merged(self, r, c)) for r in self.rows for c in self.columns]
