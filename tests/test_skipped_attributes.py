import pytest

import mrbfa


@pytest.mark.parametrize(
    ("approach", "expected"),
    [("narrow", {("held", 1)}), ("wide", {("held", 1), ("unheld", 0.5)})],
)
def test_a_rule_with_a_permission_that_nobody_holds_is_broken_by_nobody(approach, expected):
    relation = {
        "from": "rules",
        "to": "accounts",
        "type": "object-attribute",
        "rows": {"held": ["pay", "approve"], "unheld": ["pay", "audit"]},
        "unknown": "skip",
        "link": {"approach": approach},
    }
    tables = {"rules": {}, "accounts": {"rows": {"ann": ["pay", "approve"]}}}
    result = mrbfa.run({"version": 1, "tables": tables, "relations": {"forbids": relation}})
    names = {factor.id: factor.extent[0] for factor in result.tables["rules"].factors}
    links = result.relations["forbids"].links
    assert {(names[link.source], link.ratio) for link in links} == expected
