"""The model of results.json. It is a stored format: later releases must read every older one."""

from pathlib import Path
from typing import Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mrbfa.core.attribute import Operator
from mrbfa.core.errors import make_error
from mrbfa.sources.fitted_scales import FittedScales
from mrbfa.sources.ledger import LedgerEntry

RESULTS_FILE_NAME = "results.json"
RESULTS_FORMAT: Final = 1


def _make_optional_field(default: Any = None) -> Any:
    """Return a field that is not written while it equals `default`."""
    return Field(default, exclude_if=lambda value: value == default)


class Record(BaseModel):
    """An immutable part of results.json."""

    model_config = ConfigDict(
        frozen=True,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class LedgerRecord(Record):
    """What was read for a table or relation, and what was left out."""

    entries: tuple[LedgerEntry, ...] = ()
    unrelated: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    """The `from` names, and the `to` names, that relate to nothing."""
    notes: list[str] = []


class ConceptRecord(Record):
    """Objects and attributes that are not one of the table's factors."""

    extent: list[str]
    intent: list[str]


class RuleRecord(Record):
    """The conjunction of staff attributes that best describes who holds a role."""

    table: str
    attributes: list[str]
    """Empty if the best rule is everyone."""
    precision: float | None
    """The fraction of the objects that meet the rule that hold the role."""
    coverage: float | None
    """The fraction of the role's holders that meet the rule."""
    outsiders: list[str]
    """The holders that do not meet the rule."""
    non_holders: list[str]
    """Up to 100 objects that meet the rule and do not hold the role."""


class FactorRecord(Record):
    """One factor: its objects (`extent`) and its attributes (`intent`)."""

    id: str
    name: str | None = _make_optional_field()
    """The spec's name for it."""
    extent: list[str]
    intent: list[str]
    extent_grades: list[float] | None = _make_optional_field()
    intent_grades: list[float] | None = _make_optional_field()
    gain: int | None = _make_optional_field()
    """The number of ones that it covers and no earlier factor does."""
    density: float | None = _make_optional_field()
    """For an approximate factor, the fraction of its known cells that are ones."""
    guided: bool = _make_optional_field(False)
    parents: list[str] | None = _make_optional_field()
    """The ids of the largest factors whose attributes are a strict subset of its own."""
    rule: RuleRecord | None = _make_optional_field()


class ViolationRecord(Record):
    """The objects that hold all attributes of an `exclusive` list."""

    attributes: list[str]
    objects: list[str]


class ModelRecord(Record):
    """What `model` and `mrbfa apply` need besides the factors."""

    attributes: list[str]
    definitions: list[tuple[str, Operator, str, bool]] = _make_optional_field([])
    """For scaled columns, each attribute's column, operator, value and `is_single_valued`."""
    logic: Literal["lukasiewicz", "goedel"]
    is_exact: bool = True
    assignment: dict[str, Any] | None = None
    """The rates and limits that assign objects. If null, an object has each factor that it fits."""
    scales: FittedScales
    exclusive: tuple[tuple[str, ...], ...] = ()
    next_number: int
    """The number that the next new factor takes, so that no id is used twice."""


class TableRecord(Record):
    """One table's counts and factors."""

    objects: int
    attributes: int
    ones: int
    covered: int
    false_positives: int | None = None
    """The number of known zeros that the factors cover."""
    unknown: int | None = None
    """The number of cells whose value is unknown."""
    lower_bound: int | None
    """Proven: no exact cover has fewer factors."""
    grades: list[str] = _make_optional_field([])
    factors: list[FactorRecord]
    object_labels: dict[str, str] = _make_optional_field({})
    attribute_labels: dict[str, str] = _make_optional_field({})
    complexity: dict[str, int] | None = _make_optional_field()
    """The terms of the weighted structural complexity, and their `total`."""
    violations: list[ViolationRecord] | None = _make_optional_field()
    deviations: list[tuple[str, str, str]] | None = _make_optional_field()
    """The object, attribute and kind of each unexplained or absent cell. Only methods that take a
    `model` list them, and only up to 100,000."""
    notes: list[str] = []
    ledger: LedgerRecord | None = None
    model: ModelRecord | None = _make_optional_field()


class LinkRecord(Record):
    """Two linked factors and their evidence."""

    source: str = Field(alias="from")
    target: str = Field(alias="to")
    ratio: float | None
    observed: int | float | None
    expected: float | None
    lift: float | None
    p: float | None
    """0 stands for less than 1e-308. The order of the links still holds."""
    q: float | None
    support: tuple[float | None, float | None]


class GroupRecord(Record):
    """One side of a finding."""

    factor: str | None
    """The id of the factor, or null if the group is not one of its table's factors."""
    intent: list[str]
    size: int
    """The number of its objects or attributes, whichever the relation names."""
    counted: int | None = _make_optional_field()
    """The number of those that `observed` counts, if it is less than `size`."""


class FindingRecord(Record):
    """Two groups that a relation connects. An undefined measure is null."""

    relation: str
    text: str
    confidence: str
    """How sure the finding is, in words."""
    source: GroupRecord = Field(alias="from")
    target: GroupRecord = Field(alias="to")
    observed: int | float | None
    expected: float | None
    lift: float | None
    interval: tuple[float, float] | None
    """The 95% confidence interval of `lift`."""
    p: float | None
    adjusted_p: float | None
    """p, corrected for every candidate of the run. Null if the rule makes no test."""
    stability: float | None
    """The fraction of resamples in which the finding passes again."""
    explains: list[tuple[str, str]]
    """The `from` and `to` factor of each other link that the finding accounts for."""


class MergerRecord(Record):
    """The `to` factors of one `from` factor, merged into one."""

    source: str = Field(alias="from")
    targets: list[str] = Field(alias="to")
    extent: list[str]
    intent: list[str]
    ratio: float | None = None


class InducedRecord(Record):
    """A factor of the relation itself, closed to a concept in each table."""

    source: ConceptRecord = Field(alias="from")
    target: ConceptRecord = Field(alias="to")


class UnlinkedRecord(Record):
    """The ids of the factors that are in no link."""

    source: list[str] = Field(alias="from")
    target: list[str] = Field(alias="to")


class RelationRecord(Record):
    """One relation's links."""

    tested: int | None = None
    """The number of combinations of a `from` factor and a `to` factor that were compared."""
    held_out: bool = False
    """Whether the evidence rests on the half of the objects that did not guide the factors."""
    links: list[LinkRecord]
    merged: list[MergerRecord] = []
    induced: list[InducedRecord] = []
    unlinked: UnlinkedRecord | None = None
    notes: list[str] = []
    ledger: LedgerRecord | None = None


class JoinRecord(Record):
    """The number of a join's relational factors, and the best of them as factor ids."""

    tables: list[str]
    count: int
    top: list[list[str]]


class ProvenanceRecord(Record):
    """The versions, spec and input hashes that gave the results."""

    versions: dict[str, str]
    spec: dict[str, Any]
    inputs: dict[str, str]


class ResultsDocument(Record):
    """The results of one run of mrbfa."""

    format: Literal[1]
    findings: list[FindingRecord] | None = None
    """Best first. Null in the results of releases that did not store findings."""
    tables: dict[str, TableRecord]
    relations: dict[str, RelationRecord]
    joins: dict[str, JoinRecord]
    provenance: ProvenanceRecord


def locate_document(path: Path) -> Path:
    """Return the results.json that `path` names: the file itself, or its directory."""
    return path / RESULTS_FILE_NAME if path.is_dir() else path


def read_document(path: Path) -> ResultsDocument:
    """Read the results at `path`: an output directory, or the results.json in it.

    Raises:
        MrbfaError: If the file is unreadable, invalid, or in a later format.
    """
    path = locate_document(path)
    fix = "Name a directory that `mrbfa run` wrote."
    try:
        return ResultsDocument.model_validate_json(path.read_bytes())
    except OSError as error:
        code = "results_unreadable"
        message = f"Cannot read the results: {str(error.strerror).lower()}. {fix}"
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        if first["loc"] == ("format",) and isinstance(first["input"], int):
            code = "results_format_unsupported"
            message = (
                f"The results have format {first['input']}, and this release reads format "
                f"{RESULTS_FORMAT}. Upgrade mrbfa to read them."
            )
        else:
            code, key = "results_invalid", ".".join(map(str, first["loc"]))
            reason = f"{key}: {first['msg']}" if key else first["msg"]
            message = f"The file is not a complete {RESULTS_FILE_NAME} ({reason}). {fix}"
    raise make_error(code, message, str(path))
