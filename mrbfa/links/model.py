"""The inputs and results of linking a relation. Factors are numbered from 0."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray
from mrbfa.core.context import Context, Side
from mrbfa.core.diagnostics import Diagnostic
from mrbfa.core.factorization import Factorization
from mrbfa.core.sparse import get_row
from mrbfa.links.rules.registry import LINK_RULES, RuleEntry

type Direction = Literal["greater", "less", "both"]
type EmptyReason = Literal["no factors", "no pairs", "no common set", "ratio", "too few", "chance"]
type MemberLevels = tuple[IndexArray, NDArray[np.uint8]]


@dataclass(frozen=True, kw_only=True)
class LinkSettings:
    """The link rule and its options, which mean the same as the keys of a spec's `link`.

    Attributes:
        relation_count: The number of relations that share the error rate `fdr` for findings.
    """

    approach: str
    alpha: Fraction = Fraction(1)
    share: Fraction = Fraction(1)
    fdr: float = 0.05
    direction: Direction = "greater"
    min_lift: float = 1.1
    merge: bool = False
    relation_count: int = 1
    seed: int = 0

    @property
    def rule(self) -> RuleEntry:
        """The capabilities of the rule that `approach` names."""
        return LINK_RULES[self.approach]


@dataclass(frozen=True, eq=False)
class RelationInput:
    """A relation whose rows and columns are its two tables' names, in the tables' order."""

    pairs: Context
    same: bool = False  # it pairs each name with itself
    loop: bool = False  # its `from` table is its `to` table
    skipped: Context | None = None  # the same rows, by `to` attributes that no object has


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A table as one end of a relation. Its *items* are the table's names on `side`."""

    table: Context
    factors: Factorization
    side: Side
    held_out: BoolArray | None = None  # if set, only these items count as evidence

    @property
    def sides(self) -> csr_array:
        """The (factors, items) matrix of membership levels."""
        return self.factors.get_sides(self.side)


@dataclass(frozen=True, eq=False)
class LinkTable:
    """Pairs of factors with their evidence, as parallel arrays, best first.

    Best is lowest q, then highest ratio with no ratio last, then lowest factor numbers.
    An undefined number is NaN. Ratio and evidence are rounded to four significant digits.
    """

    source: IndexArray
    target: IndexArray
    ratio: FloatArray
    observed: FloatArray  # whole numbers unless the data is graded
    expected: FloatArray
    lift: FloatArray
    log_p: FloatArray  # natural logarithms, so that strong links still rank
    log_q: FloatArray
    support: FloatArray  # (pairs, 2): the `from` side's, then the `to` side's

    def __len__(self) -> int:
        return len(self.source)

    def slice_rows(self, rows: slice) -> LinkTable:
        """Return the table of the pairs in `rows`."""
        return LinkTable(**{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True, eq=False)
class Concept:
    """Objects and attributes of one table that are not among its factors."""

    extent: IndexArray
    intent: IndexArray


@dataclass(frozen=True, eq=False)
class MergedFactor:
    """The partners of one `from` factor, merged (the paper's remark 4)."""

    source: int
    targets: IndexArray
    concept: Concept
    ratio: float


@dataclass(frozen=True, eq=False)
class FindingSide:
    """One side of a finding: a factor, one attribute or a conjunction of attributes.

    Attributes:
        factor: The factor's number, or None if the side is not one of the table's factors.
        intent: The indices of its attributes in the table, ascending.
        members: The indices of all its items on the relation's axis, ascending.
        counted: The members that `observed` counts. It omits those that guided a factor, that
            define the other side, or whose membership is unknown.
        levels: The membership level of each of `counted`: 1 in a yes/no table.
    """

    factor: int | None
    intent: IndexArray
    members: IndexArray
    counted: IndexArray
    levels: NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class SelectedFinding:
    """An effect that is significant given the relation's other findings.

    Attributes:
        observed: The number of pairs between the two sides.
        expected: Its expectation under the null model, which ignores the other findings.
        listed: The number of listed pairs between the sides under `among: listed`, else None.
        lift: `observed / expected`. It is below 1 for avoidance.
        interval: The 95% confidence interval of `lift`.
        log_p: The natural logarithm of p, given the other findings.
        log_adjusted_p: The same, corrected for every candidate in every relation of the run.
        stability: The fraction of bootstrap resamples in which the finding passes again.
        explains: The rows of `LinkResult.links` that it accounts for, ascending. They include
            the link between its own two factors, if there is one.
    """

    source: FindingSide
    target: FindingSide
    observed: float
    expected: float
    listed: float | None
    lift: float
    interval: tuple[float, float]
    log_p: float
    log_adjusted_p: float
    stability: float
    explains: IndexArray


@dataclass(frozen=True, eq=False)
class LinkResult:
    """Everything that linking one relation gives.

    Attributes:
        links: The linked pairs of factors.
        misses: A few hundred pairs that came nearest to linking, nearest first.
        tested: The number of factor pairs.
        common: The (`from` factors, relation columns) matrix of common sets.
        exceptions: (links, relation rows) and (links, relation columns) matrices of the members
            that have no pair inside the link, on sides whose support is at least 0.8.
        empty: The reason why there is no link, or None if there is one.
        merged: The paper's remark 4, under `merge`.
        induced: The paper's remark 5, under `approach: induced`.
        held_out: True if the evidence rests on the half that did not guide the factors.
        diagnostics: Structured notes on the evidence.
        steps: Above 1, `common` holds int32 levels, and a level stands for level / steps.
        evidence_sides: For each end, the (factors, items) levels of the members that count as
            evidence. None if no factor pair was tested.
        leaked_items: For each end, the (factors, items of the other end) matrix of the items
            that define a factor and so are no evidence for it. None if there are none.
        findings: The selected findings, lowest adjusted p first. None unless the rule tests
            significance.
        detectable_lift: If `findings` is empty, the smallest lift that the selection would detect
            with probability 0.8 between two sides of median size; below 1 under
            `direction: less`. None if no lift would suffice.
    """

    links: LinkTable
    misses: LinkTable
    tested: int
    common: csr_array
    exceptions: tuple[csr_array, csr_array]
    empty: EmptyReason | None
    merged: tuple[MergedFactor, ...] = ()
    induced: tuple[tuple[Concept, Concept], ...] = ()
    held_out: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()
    steps: int = 1
    evidence_sides: tuple[csr_array, csr_array] | None = None
    leaked_items: tuple[csr_array, csr_array] | None = None
    findings: tuple[SelectedFinding, ...] | None = None
    detectable_lift: float | None = None

    def get_counted_members(self, source: int, target: int) -> tuple[MemberLevels, MemberLevels]:
        """Return the members that `observed` counts, and their levels, for each of two factors."""
        assert self.evidence_sides is not None
        factors, counted = (source, target), []
        for end, sides in enumerate(self.evidence_sides):
            members, levels = get_row(sides, factors[end])
            if self.leaked_items is not None:
                kept = ~np.isin(members, get_row(self.leaked_items[1 - end], factors[1 - end])[0])
                members, levels = members[kept], levels[kept]
            counted.append((members, levels.astype(np.uint8)))
        return counted[0], counted[1]


@dataclass(frozen=True, eq=False)
class JoinResult:
    """The number of relational factors of a join, and the best of them."""

    tables: tuple[str, ...]  # in the spec's order
    relations: tuple[str, ...]
    count: int
    top: IndexArray  # (relational factors, tables), best first
