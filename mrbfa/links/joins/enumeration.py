"""Relational factors: one factor per table, such that every relation links its two picks.

Krmelova and Trnecka (2013, definition 2) define them for chains. Stars, cycles and parallel
relations follow the same rule. There can be billions, so all are counted and few listed.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mrbfa.core.arrays import IndexArray
from mrbfa.core.diagnostics import Diagnostic, DiagnosticError
from mrbfa.core.progress import ProgressCallback, ignore_progress
from mrbfa.links.joins.elimination import Potential, eliminate_variables, plan_elimination
from mrbfa.links.model import JoinResult, LinkTable

MAX_INTERMEDIATE_CELLS = 50_000_000  # cells
_BATCH_CELLS = 2_000_000
_UNLINKED = np.iinfo(np.int32).max
_PREFIX = -1  # the variable that runs over partial picks


@dataclass(frozen=True, eq=False)
class JoinEdge:
    """A relation's links, between two different tables."""

    relation: str
    source: str
    target: str
    links: LinkTable


@dataclass(frozen=True, eq=False)
class _Network:
    factors: list[IndexArray]  # for each table, those that every relation there links
    ranks: dict[tuple[int, int], NDArray[np.int32]]  # for tables i < j, each pair's worst link

    @property
    def sizes(self) -> dict[int, int]:
        return dict(enumerate(map(len, self.factors)))

    def make_potentials(self, max_rank: int) -> list[Potential]:
        return [(scope, ranks <= max_rank) for scope, ranks in self.ranks.items()]

    def get_worst_ranks(self, picks: IndexArray) -> NDArray[np.int32]:
        ranks = [ranks[picks[:, i], picks[:, j]] for (i, j), ranks in self.ranks.items()]
        return np.asarray(np.max(ranks, axis=0))


def join_relations(
    tables: Sequence[str],
    edges: Sequence[JoinEdge],
    top: int,
    progress: ProgressCallback = ignore_progress,
) -> JoinResult:
    """Count the relational factors of `tables` under `edges`, and list the best `top` of them.

    They are ranked by their worst link, then by factor numbers.

    Raises:
        DiagnosticError: An intermediate result would exceed MAX_INTERMEDIATE_CELLS.
    """
    network, rank_count = _build_network(tables, edges)
    names = tuple(tables), tuple(edge.relation for edge in edges)
    if not all(network.sizes.values()):
        return JoinResult(*names, 0, np.empty((0, len(tables)), np.int32))
    order, cells = plan_elimination(network.ranks, network.sizes, ())
    _check_cell_count(cells)
    count = int(eliminate_variables(network.make_potentials(rank_count), order, ()).item())
    listed_count = min(top, count)

    def has_enough(max_rank: int) -> bool:
        progress(0.5)
        return bool(
            eliminate_variables(network.make_potentials(max_rank), order, (), listed_count)
            >= listed_count
        )

    # Fewer than `listed_count` lie strictly below this rank, so those can be listed whole.
    last_rank = bisect_left(range(rank_count), True, key=has_enough)
    better = _list_first_picks(network, last_rank - 1, listed_count, progress)
    tied = _list_first_picks(network, last_rank, listed_count, progress)
    picks = np.concatenate([better, tied[network.get_worst_ranks(tied) == last_rank]])
    picks = picks[np.argsort(network.get_worst_ranks(picks), kind="stable")[:listed_count]]
    numbers = [factors[column] for factors, column in zip(network.factors, picks.T, strict=True)]
    return JoinResult(*names, count, np.column_stack(numbers))


def _build_network(tables: Sequence[str], edges: Sequence[JoinEdge]) -> tuple[_Network, int]:
    factors: dict[str, IndexArray] = {}
    for edge in edges:
        for table, used in ((edge.source, edge.links.source), (edge.target, edge.links.target)):
            factors[table] = np.intersect1d(factors.get(table, used), used).astype(np.int32)
    link_ranks, rank_count = _rank_links(edges)
    ranks: dict[tuple[int, int], NDArray[np.int32]] = {}
    for edge, rank in zip(edges, link_ranks, strict=True):
        rows, columns, links = factors[edge.source], factors[edge.target], edge.links
        _check_cell_count(len(rows) * len(columns))
        kept = np.isin(links.source, rows) & np.isin(links.target, columns)
        grid = np.full((len(rows), len(columns)), _UNLINKED, np.int32)
        cells = rows.searchsorted(links.source[kept]), columns.searchsorted(links.target[kept])
        grid[cells] = rank[kept]
        i, j = tables.index(edge.source), tables.index(edge.target)
        scope, grid = ((i, j), grid) if i < j else ((j, i), grid.T)
        ranks[scope] = np.maximum(ranks.get(scope, grid), grid)
    return _Network([factors[table] for table in tables], ranks), rank_count


def _rank_links(edges: Sequence[JoinEdge]) -> tuple[list[NDArray[np.intp]], int]:
    """Rank links by lowest q, then highest ratio, with no ratio last. Ties share a rank."""
    log_q = np.nan_to_num(np.concatenate([edge.links.log_q for edge in edges]), nan=1.0)
    ratio = np.nan_to_num(np.concatenate([edge.links.ratio for edge in edges]), nan=-1.0)
    # Complex numbers sort by their real part, then by their imaginary part.
    rank_count, ranks = np.unique(log_q - 1j * ratio, return_inverse=True)
    return np.split(ranks, np.cumsum([len(edge.links) for edge in edges])[:-1]), len(rank_count)


def _list_first_picks(
    network: _Network, max_rank: int, max_count: int, progress: ProgressCallback
) -> IndexArray:
    """Return the first relational factors with no link ranked above `max_rank`.

    Each kept prefix can be completed, so `max_count` of them are enough at every table.
    """
    potentials = network.make_potentials(max_rank)
    picks = np.empty((1, 0), np.int32)
    for table in range(len(network.factors)):
        kept_variables = (_PREFIX, table)
        scopes = [scope for scope, _ in _condition_potentials(potentials, picks)]
        order, cells = plan_elimination(scopes, network.sizes | {_PREFIX: 1}, kept_variables)
        _check_cell_count(cells // 2)
        extended, batch_size = [np.empty((0, table + 1), np.int32)], max(1, _BATCH_CELLS // cells)
        for start in range(0, len(picks), batch_size):
            progress(0.5 + table / len(network.factors) / 2)
            prefixes = picks[start : start + batch_size]
            rows, factors = np.nonzero(
                eliminate_variables(
                    _condition_potentials(potentials, prefixes), order, kept_variables, cap=1
                )
            )
            extended.append(
                np.column_stack([prefixes[rows[:max_count]], factors[:max_count].astype(np.int32)])
            )
            if sum(map(len, extended)) >= max_count:
                break
        picks = np.concatenate(extended)[:max_count]
    return picks


def _condition_potentials(potentials: list[Potential], picks: IndexArray) -> list[Potential]:
    """Return the potentials that remain once the first tables are fixed to a row of `picks`."""
    picked = picks.shape[1]
    remaining: list[Potential] = [((_PREFIX,), np.ones(len(picks), bool))]
    for (i, j), grid in potentials:
        if i >= picked:
            remaining.append(((i, j), grid))
        elif j >= picked:
            remaining.append(((_PREFIX, j), grid[picks[:, i]]))
    return remaining


def _check_cell_count(cells: int) -> None:
    if cells > MAX_INTERMEDIATE_CELLS:
        parameters = {"cell_count": cells, "limit": MAX_INTERMEDIATE_CELLS}
        raise DiagnosticError(Diagnostic("join_too_large", parameters))
