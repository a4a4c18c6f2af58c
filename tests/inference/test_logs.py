"""Transactions, access logs, ratings and count matrices."""

import random

import pytest

import mrbfa
from mrbfa.core.errors import MrbfaError
from tests.inference.support import PEOPLE, SHOPS, create_draft, make_names, make_rows


@pytest.mark.parametrize(
    "headings",
    [
        ("household_id", "basket_id", "product_category"),
        ("Haushalt ID", "Bon ID", "Warengruppe"),
    ],
)
def test_purchases_pair_households_with_products(tmp_path, headings):
    columns = (lambda i: i // 4 % 30 + 1, lambda i: 9000 + i // 4, make_names("c", 15))
    draft = create_draft(tmp_path, t=make_rows(600, **dict(zip(headings, columns, strict=True))))
    assert draft.tables["t"]["pair"] == [headings[0], headings[2]]


def test_wide_access_log_keeps_resource_and_drops_denials(tmp_path):
    columns = {f"ROLE_ROLLUP_{number}": range(117000, 117900, 37) for number in range(4)}
    rows = make_rows(
        900,
        ACTION=lambda i: int(i % 9 > 0),
        RESOURCE=range(3001, 90000, 1013),
        MGR_ID=range(200, 300),
        **columns,
        ROLE_CODE=range(118000, 118040),
    )
    granted = {(row[-1], row[1]) for row in rows[1:] if row[0]}
    draft = create_draft(tmp_path, log=rows)
    assert draft.tables["log"]["pair"] == ["ROLE_CODE", "RESOURCE"]
    assert draft.contexts["log"].ones == len(granted)


@pytest.mark.parametrize("outcomes", [("allow", "deny"), ("yes", "no"), (1, 0), (200, 403)])
def test_failed_requests_are_not_pairs(tmp_path, outcomes):
    rows = make_rows(300, user=make_names("u", 30), resource=make_names("r", 15), status=outcomes)
    allowed = {tuple(row[:2]) for row in rows[1:] if row[2] == outcomes[0]}
    assert create_draft(tmp_path, log=rows).contexts["log"].ones == len(allowed)


def test_word_among_quantities_does_not_make_zeros_count(tmp_path):
    rows = make_rows(99, user=make_names("u", 30), product=make_names("p", 15), quantity=[0, 1, 2])
    expected = {tuple(row[:2]) for row in rows[1:] if row[2]}
    draft = create_draft(tmp_path, log=[*rows, ["u1", "other", "tbc"]])
    assert draft.contexts["log"].ones == len(expected)
    assert "'tbc'" in draft.cautions


def test_denormalized_log_yields_tables_for_both_sides(tmp_path):
    rng = random.Random(0)
    pairs = [(rng.randrange(60), rng.randrange(40)) for _ in range(500)]
    header = ["user_id", "department", "active", "product_id", "product_name", "category"]
    rows = [[u, f"dept {u % 3}", u % 2, 100 + p, f"Item {p}", f"kind {p % 4}"] for u, p in pairs]
    draft = create_draft(tmp_path, orders=[header, *rows])
    assert draft.endpoints == {"orders": ("users", "products", "object-object")}
    expected = {f"department=dept {number}": 20 for number in range(3)} | {"active": 30}
    assert draft.count_ones("users") == expected
    assert "Item 7" in draft.contexts["products"].object_labels


def test_returns_and_anonymous_rows_are_not_purchases(tmp_path):
    rows = make_rows(
        300,
        customer_id=lambda i: i % 30 or "",
        product_id=make_names("p", 40),
        quantity=[1, 2, 3, -1],
        country=lambda i: "AB"[i % 2] if i % 30 else f"C{i}",
    )
    draft = create_draft(tmp_path, sales=rows)
    assert draft.count_ones("customers") == {"country=B": 15, "country=A": 14}
    expected = {tuple(row[:2]) for row in rows[1:] if row[0] and row[2] > 0}
    assert draft.contexts["sales"].ones == len(expected)


def test_long_survey_keeps_its_answers_as_grades(tmp_path):
    scale = ["Disagree", "Neutral", "Agree", "Strongly agree"]
    rows = make_rows(120, who=lambda i: f"r{i // 6}", item=lambda i: f"Q{i % 6}", said=scale)
    context = create_draft(tmp_path, survey=rows).contexts["survey"]
    assert context.incidence.sum() == sum(scale.index(row[2]) for row in rows[1:])


def test_integer_pair_needs_no_english_heading(tmp_path):
    rows = make_rows(300, Kunde=range(1, 40), Artikel=range(100, 130), Menge=[1, 2, 3])
    assert create_draft(tmp_path, log=rows).tables["log"]["pair"] == ["Kunde", "Artikel"]


@pytest.mark.parametrize(("yes", "no", "has_row_numbers"), [("x", "", False), (1, 0, True)])
def test_complete_pair_list_counts_only_its_ones(tmp_path, yes, no, has_row_numbers):
    columns = {"": lambda i: i + 1} if has_row_numbers else {}
    columns |= {"Var1": lambda i: f"p{i % 4}", "Var2": lambda i: f"q{i // 4}"}
    rows = make_rows(12, **columns, z=lambda i: no if i % 3 else yes)
    context = create_draft(tmp_path, t=rows).contexts["t"]
    assert (context.shape, context.ones) == ((4, 3), 4)


def test_value_column_with_unknown_heading_is_reported(tmp_path):
    rows = make_rows(60, person=make_names("p", 20), item=make_names("i", 15), gift=[0, 1])
    assert "'gift'" in create_draft(tmp_path, t=rows).cautions


def test_distinct_rejects_rows_that_disagree(tmp_path):
    (tmp_path / "log.csv").write_text("user,team,page\na,red,1\na,red,2\nb,red,1\nb,blue,2\n")
    (tmp_path / "spec.yaml").write_text(
        "version: 1\ntables:\n"
        "  users: {file: log.csv, layout: records, distinct: true, columns: {team: nominal}}\n"
    )
    with pytest.raises(MrbfaError) as caught:
        mrbfa.check(tmp_path / "spec.yaml")
    assert [(item.code, item.line) for item in caught.value.problems] == [("duplicate_id", 5)]


def test_people_with_only_household_id_are_records(tmp_path):
    rows = make_rows(90, household_id=lambda i: i // 3, sex="FM", job="abc", age=range(18, 80))
    table = create_draft(tmp_path, people=rows).tables["people"]
    assert (table["id"], list(table["columns"])) == ("row", ["sex", "job", "age"])


def test_headerless_files_numbered_from_one_stay_separate(tmp_path):
    files = {
        "u.user": make_rows(40, a=lambda i: i + 1, b=range(18, 30), c="MF", d=["cook", "vet"]),
        "u.item": make_rows(70, a=lambda i: i + 1, b=lambda i: f"Film {i}", c=[0, 1], d=[0, 1]),
        "u.data": make_rows(
            900,
            a=range(1, 41),
            b=range(1, 71),
            c=[1, 2, 3, 3, 4, 4, 4, 4, 5],
            d=lambda i: 10**9 + i,
        ),
    }
    for name, rows in files.items():
        (tmp_path / name).write_text("".join("|".join(map(str, row)) + "\n" for row in rows[1:]))
    draft = create_draft(tmp_path, *(tmp_path / name for name in files))
    assert {name: context.shape[0] for name, context in draft.contexts.items()} == {
        "users": 40,
        "items": 70,
    }
    assert draft.endpoints["data"] == ("users", "items", "object-object")
    assert draft.relations["data"]["at_least"] == 4


def test_row_numbers_do_not_join_tables(tmp_path):
    people, shops = (
        [["rownames", *rows[0]], *([number, *row] for number, row in enumerate(rows[1:], 1))]
        for rows in (PEOPLE, SHOPS)
    )
    assert not create_draft(tmp_path, people=people, shops=shops).relations


def test_ratings_get_both_questions_with_different_verbs(tmp_path):
    ratings = make_rows(
        400, person=make_names("p", 60), shop=make_names("s", 40), stars=range(1, 6)
    )
    relations = create_draft(
        tmp_path, people=PEOPLE, shops=SHOPS, ratings=ratings
    ).relations.values()
    assert [(item["among"], item["at_least"]) for item in relations] == [("all", 4), ("listed", 4)]
    assert len({item["label"] for item in relations}) == 2


SPECIES = dict.fromkeys(make_names("species ", 10), (0, 0, 0, 0, 1, 4, 12))


def test_site_variables_are_not_species(tmp_path):
    rows = make_rows(
        30, site=lambda i: f"s{i}", soil=["peat", "sand"], pH=[4.5, 5.1, 6.2], **SPECIES
    )
    draft = create_draft(tmp_path, counts=rows)
    assert draft.contexts["counts"].attributes == tuple(SPECIES)
    assert list(draft.tables["sites"]["columns"]) == ["soil", "pH"]
    assert draft.endpoints == {"same site": ("sites", "counts", "object-object")}


@pytest.mark.parametrize(("site_count", "is_related"), [(30, True), (33, False)])
def test_numbered_matrix_rows_match_only_identical_numbers(tmp_path, site_count, is_related):
    counts = make_rows(30, **{"": lambda i: i + 1}, **SPECIES)
    sites = make_rows(site_count, plot=lambda i: i + 1, soil=["peat", "sand"], use=["hay", "goats"])
    assert bool(create_draft(tmp_path, counts=counts, sites=sites).relations) == is_related


def test_repeated_sparse_integers_are_codes_unless_round(tmp_path):
    rows = make_rows(
        1500, id=lambda i: i, unit=range(100001, 160000, 1013), salary=range(20000, 80000, 1000)
    )
    columns = create_draft(tmp_path, staff=rows).tables["staff"]["columns"]
    assert columns == {"unit": "nominal", "salary": {"scale": "bins", "count": 3}}
