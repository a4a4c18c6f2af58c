import subprocess
import sys

import pytest

import mrbfa
from mrbfa.links.pairs import link_factor_pairs
from mrbfa.links.rules.registry import LINK_RULES, RuleEntry


def link_by_count(relation, source, target, settings, progress):
    def select_pairs(measures, settings):
        return measures.observed >= 2

    return link_factor_pairs(relation, source, target, settings, select_pairs, progress)


def test_new_rule_needs_one_function_and_one_registry_entry(monkeypatch, tmp_path):
    monkeypatch.setitem(LINK_RULES, "count", RuleEntry(f"{__name__}:link_by_count"))
    relation = {"from": "people", "to": "films", "type": "object-object"}
    spec = {
        "version": 1,
        "link": {"approach": "count"},
        "tables": {
            "people": {"rows": {"a": ["young"], "b": ["young"], "c": ["old"]}},
            "films": {"rows": {"x": ["horror"], "y": ["drama"]}},
        },
        "relations": {"likes": relation | {"rows": {"a": ["x"], "b": ["x"], "c": ["y"]}}},
    }
    mrbfa.run(spec).save(tmp_path / "out")
    _, *rows = (tmp_path / "out" / "links.csv").read_text().splitlines()
    assert [row.split(",")[:3] for row in rows] == [["likes", "people.1", "films.1"]]


@pytest.mark.slow
def test_registry_imports_neither_numba_nor_scipy():
    code = "import sys, mrbfa.links.rules.registry; print({'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
