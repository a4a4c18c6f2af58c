"""The drafted `adjust_for`, `cluster_by` and `factorize` keys."""

import random
import re

import pytest

import mrbfa
from tests.inference.support import PEOPLE, SHOPS, VISITS, create_draft, make_names, make_rows


@pytest.mark.slow
def test_shared_city_is_adjusted_for_and_removes_confounded_finding(tmp_path):
    rng = random.Random(0)

    def sample_trait(values):
        return lambda i: values[(i % 6 < 3) == (rng.random() < 0.85)]

    cities = {"city": lambda i: f"c{i % 6}"}
    people = make_rows(300, person=lambda i: f"p{i}", **cities, job=sample_trait(["cook", "vet"]))
    shops = make_rows(180, shop=lambda i: f"s{i}", **cities, size=sample_trait(["small", "large"]))
    visits = [["person", "shop"]]
    visits += [[f"p{i % 300}", f"s{rng.randrange(30) * 6 + i % 6}"] for i in range(1800)]
    draft = create_draft(tmp_path, people=people, shops=shops, visits=visits)
    assert [table["adjust_for"] for table in draft.tables.values()] == [["city"]] * 2
    assert not draft.result.relations["visits"].links
    draft.path.write_text(re.sub(r"(?m)^ *adjust_for:.*\n", "", draft.path.read_text()))
    assert mrbfa.run(draft.path).relations["visits"].links


def test_household_is_cluster_and_not_attribute(tmp_path):
    people = make_rows(60, person=lambda i: f"p{i}", household=lambda i: i // 2, job="abc")
    draft = create_draft(tmp_path, people=people, shops=SHOPS, visits=VISITS)
    assert draft.tables["people"]["cluster_by"] == "household"
    assert list(draft.tables["people"]["columns"]) == ["job"]
    assert len(set(draft.contexts["people"].clusters)) == 30


def test_commented_grouping_keys_work_once_uncommented(tmp_path):
    people = make_rows(60, person=lambda i: f"p{i}", job="abc", team=make_names("t", 25))
    draft = create_draft(tmp_path, people=people, shops=SHOPS, visits=VISITS)
    assert not {"adjust_for", "cluster_by"} & draft.tables["people"].keys()
    text = draft.path.read_text().replace("# adjust_for: [COLUMN]", "adjust_for: [job]", 1)
    draft.path.write_text(text.replace("# cluster_by: COLUMN", "cluster_by: team", 1))
    context = mrbfa.check(draft.path).tables["people"].context
    assert len(set(context.strata)) == 3
    assert context.clusters is not None


@pytest.mark.parametrize("has_groups", [True, False])
def test_approximate_is_drafted_only_for_dependent_columns(tmp_path, has_groups):
    rng = random.Random(0)

    def sample_column(group):
        return lambda i: int(rng.random() < (0.9 if has_groups and i % 3 == group else 0.15))

    columns = {f"a{number}": sample_column(number % 3) for number in range(15)}
    draft = create_draft(tmp_path, people=make_rows(200, person=lambda i: f"p{i}", **columns))
    method = draft.tables["people"].get("factorize", {}).get("method")
    assert method == ("approximate" if has_groups else None)


def test_table_of_one_column_keeps_exact_factors(tmp_path):
    draft = create_draft(tmp_path, people=PEOPLE, shops=SHOPS, visits=VISITS)
    assert "method" not in draft.tables["people"]["factorize"]
