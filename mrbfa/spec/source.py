"""The keys that say where data is and how to read it."""

import codecs
from collections.abc import Iterator
from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
)

from mrbfa.core.errors import Problem, make_error, make_key_problem, make_value_problem
from mrbfa.core.redaction import redact_location
from mrbfa.spec.base import Count, IgnoreCase, SpecModel, Text, Texts

MAX_GRADES = 101
MAX_BINS = 1000

Scale = Literal["nominal", "flag", "list", "bins", "ordinal"]
Layout = Literal["cross", "pairs", "records", "baskets"]
Location = Annotated[
    Text,
    Field(min_length=1),
    BeforeValidator(lambda path: str(path) if isinstance(path, PurePath) else path),
    PlainSerializer(redact_location, when_used="json"),
]


_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_FILE_KEYS = ("sheet", "separator", "encoding", "header")
KEYS_BY_SCALE = {
    "list": ("separator", "options"),
    "bins": ("cuts", "count"),
    "ordinal": ("order", "direction"),
}
KEYS_BY_LAYOUT = {
    "baskets": ("id", "header"),
    "cross": ("at_least", "grades", "id", "ignore", "where", "lookup", "header"),
    "pairs": ("at_least", "grades", "pair", "value", "ignore", "where", "lookup", "header"),
    "records": ("id", "distinct", "display", "columns", "where", "lookup", "header"),
}


def _parse_separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n\0':
        message = f"`separator` cannot be '{text}'. Give one character in quotes, or `tab`."
        raise make_error("invalid_separator", message)
    return separator


def _parse_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        message = f"Unknown `encoding` '{name}'. Use one such as utf-8 or windows-1252."
        raise make_error("unknown_encoding", message) from None
    return codecs.lookup(name).name


def _parse_header(value: object) -> int | tuple[str, ...]:
    if value in ([], ()):
        message = "`header` is an empty list. List the columns, or give the header's row number."
        raise make_error("empty_header", message)
    header: int | tuple[str, ...] = TypeAdapter(
        Texts if isinstance(value, list | tuple) else Count
    ).validate_python(value)
    return header


def _find_duplicates(values: tuple[str, ...], key: str) -> Iterator[Problem]:
    for index, value in enumerate(values):
        if value in values[:index]:
            message = f"`{key}` lists '{value}' twice. Remove one."
            yield make_value_problem("duplicate_value", message, key, index)


def _make_conflict(key: str, other_key: str) -> Problem:
    message = f"`{key}` and `{other_key}` cannot both be set. Remove one."
    return make_key_problem("conflicting_keys", message, key)


def _make_dependency_problem(key: str, requirement: str) -> Problem:
    message = f"`{key}` needs {requirement}. Add that, or remove `{key}`."
    return make_key_problem("unused_key", message, key)


class OriginSpec(SpecModel):
    """A file or a database table."""

    file: Location | None = None
    """A data file, relative to the spec or to `--data`. For a relation with `layout: pairs`, also
    a directory or a pattern, such as `visits/*.csv`."""
    sheet: Text | None = None
    """The sheet of a workbook, the variable of a .mat file or the block of an .rcft file."""
    separator: Annotated[Text, AfterValidator(_parse_separator)] | None = None
    """The character between cells, in quotes, or `tab`. The default is to detect it."""
    encoding: Annotated[Text, AfterValidator(_parse_encoding)] | None = None
    """The text's encoding, such as windows-1250. The default is to detect it."""
    header: Annotated[
        int | tuple[str, ...] | None,
        PlainValidator(_parse_header, json_schema_input_type=int | list[Text]),
        PlainSerializer(lambda header: header),  # or pydantic warns about a list of names
    ] = None
    """The number of the row that names the columns, or the names for a file that has none."""
    database: Location | None = None
    """A SQLite file or a SQLAlchemy URL. `${NAME}` reads the environment variable NAME."""
    table: Text | None = None
    """The table or view of the database."""
    query: Text | None = None
    """A SQL query, in place of `table`. It cannot change the database."""

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        if self.file and self.database:
            yield _make_conflict("database", "file")
        elif self.table and self.query:
            yield _make_conflict("query", "table")
        elif self.database and not (self.table or self.query):
            message = "`database` does not say what to read. Add `table` or `query`."
            yield make_value_problem("missing_key", message, "database")
        elif self.file and (self.table or self.query):
            key = "table" if self.table else "query"
            message = (
                f"`{key}` is for a `database`, but `file` is set. For a workbook, use `sheet`."
            )
            yield make_key_problem("unused_key", message, key)
        if not self.file:
            for key in filter(self.is_set, _FILE_KEYS):
                yield _make_dependency_problem(key, "a `file`")


class LookupSpec(OriginSpec):
    """Another source, which gives a value for each key. With only `table`, the same database."""

    key: Text
    """The column that holds the values to look for."""
    take: Text
    """The column that holds what to use in their place."""

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from super().validate_fields()
        if not (self.file or self.database or self.table or self.query):
            message = "The lookup has no source. Add `file`, or `table` for a database."
            yield make_value_problem("missing_source", message)


class ColumnSpec(SpecModel):
    """How one many-valued column becomes yes/no attributes. `colour: nominal` is the short form."""

    scale: Annotated[Scale, IgnoreCase]
    """`nominal`: one attribute per value. `flag`: a yes/no column. `list`: several values in a
    cell. `bins`: ranges of numbers or dates. `ordinal`: ordered values."""
    short_name: Text | None = Field(None, alias="as")
    """A short name for a long heading."""
    recode: dict[Text, Text] = {}
    """Values to replace first, such as `{slp: San Luis Potosi}`."""
    separator: Annotated[Text, Field(min_length=1)] = ","
    """For `list`: the text between values."""
    options: Texts = ()
    """For `list`: the possible answers, where some of them hold the separator."""
    cuts: Annotated[Texts, Field(max_length=MAX_BINS)] = ()
    """For `bins`: the numbers or dates at which a new bin starts, in rising order."""
    count: Annotated[int, Field(ge=2, le=MAX_BINS)] | None = None
    """For `bins`: how many bins of about equal size to make, in place of `cuts`."""
    order: Annotated[Texts, Field(max_length=MAX_GRADES)] = ()
    """For `ordinal`: the values from lowest to highest."""
    direction: Annotated[Literal["both", "up", "down"], IgnoreCase] = "both"
    """For `ordinal`: `up` keeps only the `>=` attributes, and `down` only the `<=` ones."""

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from self.find_unused_keys("scale", KEYS_BY_SCALE)
        if self.scale == "bins" and bool(self.cuts) == bool(self.count):
            yield make_value_problem(
                "missing_key",
                "`scale: bins` needs either `cuts` or `count`. Write `{scale: bins, count: 3}` "
                "or `{scale: bins, cuts: [18, 35]}`.",
            )
        if self.scale == "ordinal" and len(self.order) < 2:
            yield make_value_problem(
                "missing_key",
                f"`scale: ordinal` needs two or more values in `order`, got {len(self.order)}. "
                "Write `{scale: ordinal, order: [low, mid, high]}`.",
            )
        yield from _find_duplicates(self.order, "order")


class ConditionSpec(SpecModel):
    """Which values of a column to keep. `status: [paid, shipped]` is short for `is`."""

    keep: Texts = Field((), alias="is")
    """Keep the rows that hold one of these values."""
    drop: Texts = Field((), alias="not")
    """Keep the rows that hold none of these values."""
    min: Text | None = None
    """Keep the rows from this number or date up."""
    max: Text | None = None
    """Keep the rows up to and including this number or date."""

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        if not any(map(self.is_set, type(self).model_fields)):
            message = "The `where` condition is empty. List values, or give `min` or `max`."
            yield make_value_problem("empty_condition", message)


def _accept_short_form(key: str, accepts: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if isinstance(value, dict | SpecModel) else {key: value},
        json_schema_input_type=accepts,
    )


class SourceSpec(OriginSpec):
    """Data for a table or a relation."""

    rows: dict[Text, Texts] | None = None
    """The data itself, in place of a file: `{Abby: [athlete, wants kids]}`."""
    layout: Annotated[Layout, IgnoreCase] = "cross"
    """`cross`: a grid of yes/no cells whose first column names the rows. `pairs`: one row per
    object and attribute. `records`: one row per object, with many-valued columns. `baskets`: one
    line of items per object, which is the default for .dat files."""
    at_least: float | None = None
    """Numbers count as a yes from this value up."""
    grades: Annotated[Texts, Field(max_length=MAX_GRADES)] = ()
    """The cell values from lowest to highest, for ratings and other graded data."""
    pair: Annotated[Texts, Field(min_length=2, max_length=2)] | None = None
    """For `pairs`: the two columns that hold the names. The default is the first two."""
    value: Text | None = None
    """For `pairs`: the column that `at_least` or `grades` reads, or that holds yes or no."""
    id: Text | None = None
    """For `cross` and `records`: the column that names the objects. The default is the first.
    `row` numbers them. For `baskets`: `first` if each line starts with an id, or `row` if none
    does; it is detected if left out."""
    ignore: Texts = ()
    """For `cross`: columns that are not attributes, such as notes. For `pairs`: yes/no or
    count columns that do not say whether the pair holds."""
    distinct: bool = False
    """For `records`: `true` counts rows once that have the same id and the same values in the
    columns that are read, as when a log repeats each user's department."""
    display: Text | None = None
    """For `records`: a column to show in place of the ids."""
    columns: dict[Text, Annotated[ColumnSpec, _accept_short_form("scale", ColumnSpec | Scale)]] = {}
    """For `records`: the columns to use, each with its scale."""
    lookup: dict[Text, LookupSpec] = {}
    """Columns whose values are first replaced through another source."""
    where: dict[
        Text, Annotated[ConditionSpec, _accept_short_form("is", ConditionSpec | list[Text] | Text)]
    ] = {}
    """Keep only the rows that match: `{rating: {min: 4}, status: [paid, shipped]}`."""
    missing: Texts = ()
    """Values that mean "not known", such as `["?", NA]`."""
    decimal: Literal[".", ","] | None = None
    """The decimal separator, in quotes, for numbers such as 1,234 that can be read in two ways."""
    dates: Annotated[Literal["day-first", "month-first"], IgnoreCase] | None = None
    """`day-first` or `month-first`, for dates such as 01/02/2024 that can be read in two ways."""
    case: Annotated[Literal["fold", "keep"], IgnoreCase] | None = None
    """For names that differ only in letter case: `fold` makes them one, `keep` keeps both."""
    unknown: Annotated[Literal["error", "skip"], IgnoreCase] = "error"
    """For names that their table lacks: `skip` drops and lists them."""

    @property
    def has_data(self) -> bool:
        """Whether a file, a database or inline rows are given."""
        return bool(self.file or self.database) or self.rows is not None

    @property
    def is_graded(self) -> bool:
        """Whether the data has more than two grades."""
        return len(self.grades) > 2

    @classmethod
    def fill_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Return `data` with `layout: baskets` as the default for a FIMI file."""
        is_fimi = str(data.get("file")).lower().endswith((".dat", ".dat.gz"))
        return {"layout": "baskets"} | data if is_fimi else data

    def validate_fields(self) -> Iterator[Problem]:
        """Yield the conflicts between this section's keys."""
        yield from super().validate_fields()
        if self.file or self.database:
            yield from self._validate_layout()
            return
        inline_keys = ("rows", "case", "unknown", "missing") if self.has_data else ()
        for key in filter(self.is_set, SourceSpec.model_fields):
            if key not in (*inline_keys, *_FILE_KEYS):
                source = "a `database`" if key in ("table", "query") else "a `file` or `database`"
                yield _make_dependency_problem(key, source)
                return

    def _validate_layout(self) -> Iterator[Problem]:
        if self.rows is not None:
            yield _make_conflict("rows", "file" if self.file else "database")
        yield from self.find_unused_keys("layout", KEYS_BY_LAYOUT)
        yield from _find_duplicates(self.grades, "grades")
        yield from _find_duplicates(self.pair or (), "pair")
        if len(self.grades) == 1:
            message = "`grades` needs two or more values, got 1. List them from lowest to highest."
            yield make_value_problem("list_too_short", message, "grades")
        if self.grades and self.at_least is not None:
            yield _make_conflict("grades", "at_least")
        if self.layout == "baskets" and self.id not in (None, "first", "row"):
            message = f"With `layout: baskets`, `id` must be `first` or `row`, got '{self.id}'."
            yield make_value_problem("invalid_choice", message, "id")
        if self.layout == "records" and not self.columns:
            message = "`layout: records` needs `columns`. Add `columns: {colour: nominal}`."
            yield make_value_problem("missing_key", message, "layout")
        if self.layout == "pairs" and not self.value:
            for key in filter(self.is_set, ("at_least", "grades")):
                yield _make_dependency_problem(key, "`value`, the column to read")
        for column, lookup in self.lookup.items():
            yield from self.validate_lookup(lookup, "lookup", column)

    def validate_lookup(self, lookup: LookupSpec, *key: str) -> Iterator[Problem]:
        """Yield a problem at the path `key` if `lookup` names a table of no database."""
        if not (lookup.file or lookup.database or self.database):
            message = f"`{key[0]}` names a table, but no database. Add `database`, or use `file`."
            yield make_value_problem("missing_source", message, *key)
