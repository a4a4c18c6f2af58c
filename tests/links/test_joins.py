import resource
from itertools import combinations, pairwise, product

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mrbfa.core.diagnostics import DiagnosticError
from mrbfa.links.joins.enumeration import JoinEdge, join_relations
from mrbfa.links.model import LinkTable
from tests.support import run_mrbfa


def make_edge(source, target, linked, log_q=0.0, ratio=1.0):
    rows, columns = (positions.astype(np.int32) for positions in np.nonzero(linked))
    log_q, ratio = (
        np.broadcast_to(values, linked.shape)[rows, columns] for values in (log_q, ratio)
    )
    zeros = np.zeros(len(rows))
    pairs = LinkTable(
        rows, columns, ratio, zeros, zeros, zeros, log_q, log_q, np.zeros((len(rows), 2))
    )
    return JoinEdge(source + target, source, target, pairs)


def enumerate_naively(tables, sizes, edges):
    def get_rank_key(links, index):
        return links.log_q[index], np.inf if np.isnan(links.ratio[index]) else -links.ratio[index]

    known = [
        {
            pair: get_rank_key(e.links, index)
            for index, pair in enumerate(zip(e.links.source, e.links.target, strict=True))
        }
        for e in edges
    ]
    result = []
    for picks in product(*map(range, sizes)):
        pick = dict(zip(tables, picks, strict=True))
        links = [k.get((pick[e.source], pick[e.target])) for e, k in zip(edges, known, strict=True)]
        if None not in links:
            result.append((max(links), list(picks)))
    return [picks for _, picks in sorted(result)]


@given(st.integers(2, 5), st.integers(0, 3), st.integers(0, 40), st.integers(0, 10**6))
def test_count_and_top_equal_a_full_listing(count, extra, top, seed):
    """A random tree, so chains and stars, with extra edges for cycles and parallel relations."""
    rng = np.random.default_rng(seed)
    tables, sizes = list("abcde"[:count]), rng.integers(1, 5, count)
    order = rng.permutation(count)
    endpoints = [rng.permutation([order[i], order[rng.integers(i)]]) for i in range(1, count)]
    endpoints += [rng.choice(count, 2, replace=False) for _ in range(extra)]
    edges = []
    for i, j in endpoints:
        shape = sizes[i], sizes[j]
        evidence = rng.choice([-9.0, -2.0, 0.0], shape), rng.choice([np.nan, 0.5, 1], shape)
        edges.append(make_edge(tables[i], tables[j], rng.random(shape) < 0.8, *evidence))
    result, expected = join_relations(tables, edges, top), enumerate_naively(tables, sizes, edges)
    assert result.count == len(expected)
    assert result.top.tolist() == expected[:top]


@pytest.mark.parametrize("closed", [False, True], ids=["chain", "cycle"])
@pytest.mark.parametrize("factors", [100, 99])
def test_counts_past_64_bits_are_exact(closed, factors):
    tables = list("abcdefghij")
    endpoints = pairwise(tables + tables[:closed])
    result = join_relations(
        tables, [make_edge(*pair, np.ones((factors, factors), bool)) for pair in endpoints], 1000
    )
    assert result.count == factors**10
    assert result.top[-1].tolist() == [0] * 8 + list(divmod(999, factors))


def test_star_with_hub_as_last_table():
    leaves = [f"t{i}" for i in range(70)]
    result = join_relations(
        [*leaves, "hub"], [make_edge(t, "hub", np.eye(50, dtype=bool)) for t in leaves], 3
    )
    assert result.count == 50
    assert result.top.tolist() == [[factor] * 71 for factor in range(3)]


def test_clique_over_limit_raises():
    edges = [make_edge(a, b, np.ones((100, 100), bool)) for a, b in combinations("abcdef", 2)]
    with pytest.raises(DiagnosticError, match=r"join_too_large.*50000000"):
        join_relations(list("abcdef"), edges, 10)


@pytest.mark.slow
def test_size_error_needs_little_memory_and_has_spec_location(tmp_path):
    same = {"type": "object-object", "same": True}
    spec = {
        "version": 1,
        "link": {"approach": "wide"},
        "tables": {name: {"rows": {f"o{i}": [f"a{i}"] for i in range(100)}} for name in "abcdef"},
        "relations": {a + b: {"from": a, "to": b, **same} for a, b in combinations("abcdef", 2)},
    }
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(spec))
    limits = {resource.RLIMIT_DATA: 2 * 2**30, resource.RLIMIT_CPU: 120}
    process = run_mrbfa("run", "s.yaml", cwd=tmp_path, limits=limits)
    assert process.returncode == 2
    assert "s.yaml:3:1:" in process.stderr
    assert "10,000,000,000" in process.stderr
