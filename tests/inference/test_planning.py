"""Assignment of input tables to tables, `also` sources and relations."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from mrbfa.core.errors import MrbfaError
from tests.inference.support import PEOPLE, SHOPS, VISITS, create_draft, make_names, make_rows
from tests.support import DEMO_SPEC, PAPER_DIRECTORY


def test_pair_list_becomes_relation_and_reports_unknown_names(tmp_path):
    visits = [*VISITS, ["P1", "s1"], ["ghost", "s1"]]
    draft = create_draft(tmp_path, visits=visits, shops=SHOPS, people=PEOPLE)
    assert draft.endpoints == {"visits": ("people", "shops", "object-object")}
    assert draft.spec["link"] == {"approach": "significant"}
    assert draft.relations["visits"]["case"] == "fold"
    assert draft.result.relations["visits"].ledger.entries[0].unmatched_names == ("ghost",)
    assert "'ghost'" in draft.cautions


def test_integer_ids_match_by_heading(tmp_path):
    people = make_rows(60, id=lambda i: i + 1, age=range(18, 40))
    shops = make_rows(40, id=lambda i: i + 1, size=["small", "large"])
    visits = make_rows(300, shopId=range(1, 41), customer_id=range(1, 41), stars=range(1, 6))
    draft = create_draft(tmp_path, customers=people, shops=shops, visits=visits)
    assert draft.endpoints["visits"] == ("shops", "customers", "object-object")


def test_supplement_becomes_also_or_same(tmp_path):
    health = make_rows(50, person=lambda i: f"p{i}", diet=["fish", "meat"])
    pets = make_rows(70, person=make_names("p", 60), pet=["cat", "dog", "rat"])
    draft = create_draft(
        tmp_path, people=PEOPLE, health=health, pets=pets, shops=SHOPS, visits=VISITS
    )
    assert [also["file"] for also in draft.tables["people"]["also"]] == ["pets.csv", "health.csv"]
    assert draft.result.tables["people"].attributes == 3 + 3 + 2
    [relation] = create_draft(tmp_path, people=PEOPLE, health=health).relations.values()
    assert (relation["from"], relation["to"], relation["same"]) == ("people", "health", True)


@pytest.mark.parametrize("is_planted", [True, False])
def test_small_table_gets_per_object_relation(tmp_path, is_planted):
    people = make_rows(
        200, person=lambda i: f"p{i}", job=lambda i: ["cook", "nurse", "pilot"][i % 3]
    )
    classes = make_rows(8, id=lambda i: f"c{i}", name=lambda i: f"Class {i}", place=["in", "out"])
    booked = make_rows(500, person=make_names("p", 200), class_id=make_names("c", 8))
    booked += [[f"p{i}", "c0"] for i in range(0, 200, 3) if is_planted]
    draft = create_draft(tmp_path, people=people, classes=classes, booked=booked)
    sentences = draft.sentences
    assert bool(sentences) == is_planted
    assert all("“job=cook” go with “Class 0”" in text for text in sentences[:1])


def test_table_with_testable_groups_gets_no_per_object_relation(tmp_path):
    visits = make_rows(300, person=make_names("p", 60), shop=make_names("s", 18))
    draft = create_draft(tmp_path, people=PEOPLE, shops=SHOPS[:19], visits=visits)
    assert list(draft.relations) == ["visits"]
    assert "`to: singles` and `type: object-attribute`" in draft.text


def test_survey_splits_into_respondents_and_answers(tmp_path):
    scale = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]
    staff = make_rows(
        120,
        id=lambda i: f"e{i}",
        surname=["Lee", "Novak", "Diaz"],
        team=lambda i: ["depot", "office", "shop"][i % 3],
        age=lambda i: 20 + i % 40 if i else 999,
        safe=lambda i: scale[i % 4 if i % 3 else 0],
    )
    draft = create_draft(tmp_path, staff=[*staff, [], ["Source: the staff survey"]])
    sentence = draft.sentences[0]
    assert "“team=depot” give answers with “safe: Strongly disagree" in sentence
    assert list(draft.tables["staff"]["columns"]) == ["team", "age"]
    assert draft.tables["staff"]["missing"] == ["999"]
    assert draft.result.tables["staff"].objects == 120


def test_ids_match_without_leading_zeros(tmp_path):
    people = make_rows(60, person=lambda i: f"{i:05}", job=["cook", "nurse", "pilot"])
    visits = make_rows(400, person=range(60), shop=make_names("s", 40))
    draft = create_draft(tmp_path, people=people, shops=SHOPS, visits=visits)
    assert draft.endpoints == {"visits": ("people", "shops", "object-object")}
    assert not draft.result.relations["visits"].ledger.entries[0].unmatched


def test_shared_names_become_intermediate_table(tmp_path):
    wants = make_rows(200, person=make_names("p", 60), good=make_names("g", 40))
    sells = make_rows(150, good=make_names("g", 45), shop=make_names("s", 40))
    draft = create_draft(tmp_path, people=PEOPLE, shops=SHOPS, wants=wants, sells=sells)
    assert draft.tables["goods"] == {}
    assert {end[:2] for end in draft.endpoints.values()} == {
        ("people", "goods"),
        ("shops", "goods"),
    }
    assert list(draft.result.joins) == ["wants+sells"]


def test_undescribed_objects_get_table_from_pairs(tmp_path):
    draft = create_draft(tmp_path, shops=SHOPS, visits=VISITS)
    assert draft.tables["people"]["file"] == "visits.csv"
    assert draft.endpoints == {"visits": ("people", "shops", "object-object")}


def test_workbook_cross_table_refers_to_display_names(tmp_path):
    staff = make_rows(40, No=lambda i: i + 1, Name=lambda i: f"n{i}", Team=["a", "b"])
    went = make_rows(
        40, Name=lambda i: f"n{i}", **dict.fromkeys(make_names("s", 30), ("x", "", ""))
    )
    sheets = {"Notes": [["Read me"], ["Ask first"]], "Staff": [["Our staff"], [], *staff]}
    with Workbook(tmp_path / "a [1].xlsx") as workbook:
        for title, rows in (sheets | {"Went": went, "Shops": SHOPS, "Empty": []}).items():
            worksheet = workbook.add_worksheet(title)
            for index, row in enumerate(rows):
                worksheet.write_row(index, 0, row)
    draft = create_draft(tmp_path, tmp_path / "a [1].xlsx")
    assert draft.endpoints == {"Went": ("Staff", "Shops", "object-object")}
    assert "Left out Notes" in draft.cautions


def test_database_foreign_keys_become_relations(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.data")) as connection, connection:
        connection.executescript("""
            create table kind (id integer primary key, name text);
            create table client (id integer primary key, job text, boss references client);
            create table item (id integer primary key, title text, sort references kind(id));
            create table bill (id integer primary key, payer references client(id), day text);
            create table line (id integer primary key, a references bill(id), b references item);
            create table unused (id integer primary key);
        """)
        tables = {
            "kind": [(1, "tool"), (2, "toy")],
            "client": [(i, "ab"[i % 2], i // 5 or None) for i in range(1, 41)],
            "item": [(i, f"item {i}", i % 2 + 1) for i in range(1, 41)],
            "bill": [(i, i % 40 + 1, f"2024-01-{i % 28 + 1:02}") for i in range(1, 81)],
            "line": [(i, i % 80 + 1, i % 37 + 1) for i in range(1, 301)],
        }
        for name, rows in tables.items():
            connection.executemany(
                f"insert into {name} values ({','.join('?' * len(rows[0]))})", rows
            )
    draft = create_draft(tmp_path, tmp_path / "shop.data")
    assert draft.endpoints == {
        "line": ("clients", "items", "object-object"),
        "boss": ("clients", "clients", "object-object"),
    }
    assert draft.relations["line"]["lookup"] == {
        "a": {"table": "bill", "key": "id", "take": "payer"}
    }
    items = draft.result.tables["items"]
    assert {factor.intent[0] for factor in items.factors} == {"sort=tool", "sort=toy"}
    assert items.object_labels["7"] == "item 7"
    assert "Left out unused" in draft.cautions


def test_foreign_keys_match_in_any_letter_case(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as connection, connection:
        connection.executescript("""
            create table Clients (Id integer, job text, primary key (ID));
            create table Items (Id integer primary key, kind text);
            create table Sales (A integer, B integer,
                foreign key (a) references CLIENTS, foreign key (b) references items(ID));
        """)
        for table in ("Clients", "Items"):
            rows = [(index, "xy"[index % 2]) for index in range(30)]
            connection.executemany(f"insert into {table} values (?, ?)", rows)
        rows = [(index % 30, index % 7) for index in range(90)]
        connection.executemany("insert into Sales values (?, ?)", rows)
    draft = create_draft(tmp_path, tmp_path / "shop.sqlite")
    assert draft.endpoints == {"Sales": ("Clients", "Items", "object-object")}


def test_paper_files_get_paper_relations(tmp_path):
    draft = create_draft(tmp_path, PAPER_DIRECTORY)
    assert draft.endpoints == {
        "seeks": ("women", "men", "object-attribute"),
        "likes": ("people", "cuisines", "object-attribute"),
        "cooks": ("restaurants", "cuisines", "object-object"),
    }
    assert draft.spec["link"] == {"approach": "alpha", "alpha": 0.5}


@pytest.mark.slow
def test_demo_files_yield_planted_link(tmp_path):
    result = create_draft(tmp_path, DEMO_SPEC.parent).result
    intent = {f.id: f.intent for table in result.tables.values() for f in table.factors}
    links = [
        (intent[link.source], intent[link.target]) for link in result.relations["visits"].links
    ]
    assert any("job=student" in source and "price=cheap" in target for source, target in links)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("aravo", {"spe": ("env", "traits")}),
        ("movielens_small", {"ratings": ("users", "movies"), "tags": ("users", "movies")}),
        ("restaurant_survey", {"rating_final": ("users", "places")}),
        (
            "chinook",
            {"InvoiceLine": ("customers", "tracks"), "PlaylistTrack": ("tracks", "playlists")},
        ),
        ("formats/fca4j_softwaresRCFT.rcft", {"software2os": ("softwares", "os")}),
    ],
)
def test_public_data_endpoints(tmp_path, public_data, path, expected):
    draft = create_draft(tmp_path, public_data / path)
    assert {name: draft.endpoints[name][:2] for name in expected} == expected
    assert draft.result.relations.keys() == draft.relations.keys()


@pytest.mark.slow
def test_public_formats_draft_without_cautions(tmp_path, public_data):
    for path in (*(public_data / "formats").iterdir(), public_data / "matrices/zoo.dat.gz"):
        draft = create_draft(tmp_path, path)
        assert not draft.cautions
        assert all(table.factors for table in draft.result.tables.values())


COLUMNS = [
    lambda i: f"p{i}",
    lambda i: f"s{i}",
    lambda i: i + 1,
    make_names("p", 9),
    ["s1", "s2", "S2", "s3", ""],
    ["x", "", "?"],
    [0, 1],
    range(6),
    ["a;b", "b;c", "a", "NA", "#N/A"],
    ["2024-01-02", "2024-02-03", "2024-03-04", "2024-04-05"],
]
HEADINGS = ["id", "name", "shop_id", "person", "rating", "s1", "s2", "p1", "p2", "no"]
random_tables = st.builds(
    lambda count, columns: make_rows(count, **columns),
    st.sampled_from([1, 3, 9, 30]),
    st.dictionaries(st.sampled_from(HEADINGS), st.sampled_from(COLUMNS), min_size=1, max_size=4),
)


@pytest.mark.slow
@settings(max_examples=100, phases=[Phase.generate])  # shrinking takes minutes
@given(st.dictionaries(st.sampled_from(["people", "shops", "a", "b"]), random_tables, min_size=1))
def test_random_tables_yield_runnable_draft_or_error(tmp_path_factory, sheets):
    directory = tmp_path_factory.mktemp("sheets")
    try:
        draft = create_draft(directory, **sheets)
    except MrbfaError as error:
        assert error.codes[-1] == "no_usable_table"
    else:
        assert draft.result.tables.keys() == draft.tables.keys()


@pytest.mark.parametrize(
    ("is_id", "last_shop", "pair_count"), [(True, "s2", 2), (False, "s2", 0), (True, "NA", 0)]
)
def test_marker_in_a_pair_list_is_kept_if_it_is_an_id(tmp_path, is_id, last_shop, pair_count):
    people = [*PEOPLE, ["NA" if is_id else "other", *PEOPLE[1][1:]]]
    visits = [*VISITS, ["NA", "s1"], ["NA", last_shop]]
    draft = create_draft(tmp_path, visits=visits, shops=SHOPS, people=people)
    assert draft.result.analysis.relations["visits"].pairs.incidence[[-1]].nnz == pair_count
