"""The sides that a finding may have at one end, and each one's share of the error rate.

The shares follow layered Bonferroni correction (Webb 2008): the error rate is divided among the
layers, and then among all sides that a layer could hold, searched or not.
"""

from dataclasses import dataclass
from functools import cached_property
from math import comb, log

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from mrbfa.core.arrays import BoolArray, FloatArray, IndexArray
from mrbfa.core.blocks import select_cells
from mrbfa.core.row_sums import RowSummer
from mrbfa.core.sparse import get_row, stack_rows
from mrbfa.core.transposition import convert_to_csr
from mrbfa.links.model import Endpoint, RelationInput
from mrbfa.links.statistics.sample import Sample
from mrbfa.links.statistics.sides import SideSet

# The weights of the layers: factors, and then conjunctions of one, two and three attributes.
LAYER_WEIGHTS = (0.45, 0.45, 0.08, 0.02)
MAX_CONJUNCTION_SIZE = len(LAYER_WEIGHTS) - 1
MIN_MEMBERS = 3  # an attribute with fewer members, or fewer non-members, is no candidate
MAX_SEED_ATTRIBUTES = 128  # the most frequent are screened; the local search reaches the others

type Levels = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Candidate:
    """One side of a possible finding, on the counted items of its end.

    Attributes:
        factor: The factor with these members, or None.
        attributes: The attributes whose conjunction has these members. May be empty for a factor.
        members: The indices of its items.
        levels: The level of each of `members`.
        unknown: The items whose membership is unknown.
        leaked: The items of the other end that define it.
        log_share: The logarithm of its share of its end's error rate.
    """

    factor: int | None
    attributes: tuple[int, ...]
    members: IndexArray
    levels: Levels
    unknown: IndexArray
    leaked: IndexArray
    log_share: float

    def get_dense_levels(self, item_count: int) -> FloatArray:
        """Return the level of each of the end's `item_count` items."""
        dense = np.zeros(item_count)
        dense[self.members] = self.levels
        return dense


type Rectangle = tuple[Candidate, Candidate]  # the `from` side and the `to` side


class CandidateSpace:
    """The candidate sides of `endpoint`, which is end 0 or 1 of `sample`.

    Attributes:
        is_self_comparison: True if a `same` relation compares the table with itself.
        seeds: The sides that are screened: the factors, and then frequent single attributes.
        seed_candidates: The `Candidate` of each of `seeds`.
        columns: The (attributes, items) table. An attribute side has no rows: only factors.
        is_eligible: For each attribute, whether it may be part of a side.
        has_unscreened_attributes: True if an eligible attribute is not among `seeds`.
    """

    def __init__(
        self, endpoint: Endpoint, sample: Sample, end: int, is_self_comparison: bool
    ) -> None:
        self.is_self_comparison = is_self_comparison
        self.endpoint, factors = endpoint, sample.sides[end]
        self.units, self.steps = factors.units, factors.steps
        self.items, self._factors = sample.items[end], factors
        self.leaked = select_cells(sample.leaked_features[end], None, sample.items[1 - end])
        if endpoint.side == "object":
            self._table = select_cells(endpoint.table.incidence, self.items, None)
        else:
            self._table = csr_array((len(self.units), 0), dtype=np.bool_)
        self.columns = convert_to_csr(self._table.T)
        sizes = np.diff(self.columns.indptr)
        max_size = len(self.units) - (MIN_MEMBERS if self.steps == 1 else 0)
        self.is_eligible: BoolArray = (sizes >= MIN_MEMBERS) & (sizes <= max_size)
        self.layer_shares = _compute_layer_shares(len(factors), int(self.is_eligible.sum()))
        self._by_members: dict[bytes, Candidate] = {}
        self._by_attributes: dict[tuple[int, ...], Candidate] = {}

        eligible = np.flatnonzero(self.is_eligible)
        frequent = np.sort(
            eligible[np.argsort(-sizes[eligible], kind="stable")[:MAX_SEED_ATTRIBUTES]]
        )
        self.has_unscreened_attributes = len(frequent) < len(eligible)
        self.seed_candidates = self._list_factors()
        singles = dict.fromkeys(self.get_conjunction((index,)) for index in frequent.tolist())
        self.seed_candidates += [single for single in singles if single.factor is None]
        self.seeds = self._stack_seeds()

    @cached_property
    def rows(self) -> RowSummer:
        """The (items, attributes) table."""
        return RowSummer(self._table)

    @cached_property
    def squared_rows(self) -> RowSummer:
        """`rows` with each level squared."""
        return RowSummer(self._table.astype(np.float64).power(2))

    @cached_property
    def unknown_groups(self) -> tuple[csr_array, IndexArray] | None:
        """The (column groups, items) unknown cells and each attribute's group, if there are any."""
        if (known := self.endpoint.table.known) is None or not self.columns.shape[0]:
            return None
        return select_cells(
            known.unknown_group_cells, self.items, None
        ).T.tocsr(), known.group_indices

    def get_conjunction(self, attributes: tuple[int, ...]) -> Candidate:
        """Return the side of the items with all of the ascending `attributes`.

        A side with the same members as a factor, or as an earlier side, is that side.
        """
        if attributes not in self._by_attributes:
            members, levels = intersect_rows_by_minimum(self.columns, attributes)
            if (key := _make_key(members, levels)) not in self._by_members:
                self._by_members[key] = Candidate(
                    None,
                    attributes,
                    members,
                    levels,
                    self._find_unknown_items(attributes),
                    _unite_rows(self.leaked, attributes),
                    log(self.layer_shares[len(attributes)]),
                )
            self._by_attributes[attributes] = self._by_members[key]
        return self._by_attributes[attributes]

    def find_complement(self, side: Candidate) -> Candidate | None:
        """Return the side met so far whose members are the known non-members of `side`."""
        if self.steps > 1:
            return None
        is_outside = side.get_dense_levels(len(self.units)) == 0
        is_outside[side.unknown] = False
        members = np.flatnonzero(is_outside).astype(np.int32)
        return self._by_members.get(_make_key(members, np.ones(len(members), np.uint8)))

    def list_columns(self, side: Candidate) -> set[str | int]:
        """Return the single-valued source columns of `side`, and its other attributes."""
        indices = list(side.attributes)
        if side.factor is not None and not indices:
            indices = self.endpoint.factors.get_members(side.factor, "attribute").tolist()
        attributes = {index: self.endpoint.table.get_attribute(index) for index in indices}
        return {a.column if a.is_single_valued else index for index, a in attributes.items()}

    def _list_factors(self) -> list[Candidate]:
        """Return the factors. One that is also a conjunction has the shares of both layers."""
        factors, candidates = self._factors, []
        for factor in range(len(factors)):
            members, levels = _get_members(factors.levels, factor)
            key, share = _make_key(members, levels), self.layer_shares[0]
            attributes = self._find_generator(factor, key)
            if attributes and key not in self._by_members:
                share += self.layer_shares[len(attributes)]
            unknown, leaked = (get_row(m, factor)[0] for m in (factors.unknown, factors.leaked))
            candidate = Candidate(factor, attributes, members, levels, unknown, leaked, log(share))
            candidates.append(candidate)
            self._by_members.setdefault(key, candidate)
        return candidates

    def _find_generator(self, factor: int, key: bytes) -> tuple[int, ...]:
        """Return a few attributes of `factor` whose conjunction has the members `key`, or ()."""
        if not self.columns.shape[0]:
            return ()
        intent = self.endpoint.factors.get_members(factor, "attribute")
        intent = intent[self.is_eligible[intent]]
        if not len(intent):
            return ()
        rarest = intent[(self.columns.indptr[intent + 1] - self.columns.indptr[intent]).argmin()]
        for attributes in ((int(rarest),), tuple(intent.tolist())):
            if len(attributes) <= MAX_CONJUNCTION_SIZE and key == _make_key(
                *intersect_rows_by_minimum(self.columns, attributes)
            ):
                return attributes
        return ()

    def _find_unknown_items(self, attributes: tuple[int, ...]) -> IndexArray:
        if self.unknown_groups is None:
            return np.empty(0, np.int32)
        cells, groups = self.unknown_groups
        return _unite_rows(cells, tuple(groups[list(attributes)].tolist()))

    def _stack_seeds(self) -> SideSet:
        factors, singles = self._factors, self.seed_candidates[len(self._factors) :]
        if not singles:
            return factors
        rows = [single.attributes[0] for single in singles]
        unknown = stack_rows([single.unknown for single in singles], len(self.units))
        return SideSet(
            vstack([factors.levels, self.columns[rows]], format="csr"),
            vstack([factors.unknown, unknown], format="csr"),
            vstack([factors.leaked, self.leaked[rows]], format="csr"),
            self.steps,
            self.units,
        )


def make_candidate_spaces(
    relation: RelationInput, endpoints: tuple[Endpoint, Endpoint], sample: Sample
) -> tuple[CandidateSpace, CandidateSpace]:
    """Return the candidates at each of the `endpoints` of `relation`, on the items of `sample`."""
    source, target = (
        CandidateSpace(endpoint, sample, end, relation.same and relation.loop)
        for end, endpoint in enumerate(endpoints)
    )
    return source, target


def intersect_rows_by_minimum(
    matrix: csr_array, rows: tuple[int, ...]
) -> tuple[IndexArray, Levels]:
    """Return the columns that all `rows` of `matrix` have, and their minimum values."""
    columns, values = _get_members(matrix, rows[0])
    for row in rows[1:]:
        dense = np.zeros(matrix.shape[1], np.uint8)
        np.put(dense, *_get_members(matrix, row))
        values = np.minimum(values, dense[columns])
        columns, values = columns[values > 0], values[values > 0]
    return columns, values


def _unite_rows(matrix: csr_array, rows: tuple[int, ...]) -> IndexArray:
    return np.unique(np.concatenate([get_row(matrix, row)[0] for row in rows]))


def _get_members(matrix: csr_array, row: int) -> tuple[IndexArray, Levels]:
    columns, values = get_row(matrix, row)
    return columns, values.astype(np.uint8)


def _make_key(members: IndexArray, levels: Levels) -> bytes:
    return members.tobytes() + levels.tobytes()


def _compute_layer_shares(factor_count: int, attribute_count: int) -> list[float]:
    """Return the share of one side in each layer. The shares of all sides sum to 1."""
    sizes = [factor_count, *(comb(attribute_count, size) for size in range(1, len(LAYER_WEIGHTS)))]
    layers = list(zip(LAYER_WEIGHTS, sizes, strict=True))
    total = sum(weight for weight, size in layers if size)
    return [weight / total / size if size else 0.0 for weight, size in layers]
