import json
import resource
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrbfa.core.errors import MrbfaError
from mrbfa.spec.loading import read_spec, validate_spec
from mrbfa.spec.structure import resolve_joins
from tests.support import DEMO_SPEC, PAPER_DIRECTORY, ROOT, run_mrbfa

TWO_TABLES = "version: 1\ntables:\n  a: {file: a.csv}\n  b: {file: b.csv}\n"
RELATIONS_HEADER = TWO_TABLES + "link: {approach: wide}\nrelations:\n"
RELATION_KEYS = "from: a, to: b, type: object-object, file: r.csv"


@pytest.fixture
def load_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load_spec(text, *overrides):
        (tmp_path / "s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_spec(type(tmp_path)("s.yaml"), overrides)[0]

    return load_spec


def list_problems(load_spec, text, *overrides):
    with pytest.raises(MrbfaError) as raised:
        load_spec(text, *overrides)
    return raised.value.problems


def test_values_stay_as_typed(load_spec):
    spec = load_spec("version: 1\ntables:\n  no: {rows: {010: [1.10, 1.1, null, yes, 2020-01-01]}}")
    assert spec.tables["no"].rows == {"010": ("1.10", "1.1", "null", "yes", "2020-01-01")}


def test_anchors_and_merges(load_spec):
    spec = load_spec(
        RELATIONS_HEADER
        + f"  r: &r {{{RELATION_KEYS}, label: like}}\n  s: {{label: hate, <<: [*r]}}"
    )
    assert (spec.relations["s"].file, spec.relations["s"].label) == ("r.csv", "hate")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_and_newline_do_not_change_the_spec(load_spec, encoding, newline):
    text = TWO_TABLES + "title: Café – crème\nfactorize: {method: GreConD}\n"
    assert load_spec(text.replace("\n", newline).encode(encoding)) == load_spec(text)


def test_no_break_spaces_and_code_fences(load_spec):
    assert load_spec(TWO_TABLES.replace(" ", "\u00a0")) == load_spec(TWO_TABLES)
    assert "```" in list_problems(load_spec, f"```yaml\n{TWO_TABLES}```")[0].message


def test_error_has_location_excerpt_and_closest_key(load_spec):
    [problem] = list_problems(load_spec, TWO_TABLES + "factorize:\n  max_factor: 3\n")
    assert str(problem) == (
        "s.yaml:6:3: Unknown key 'max_factor'. Did you mean 'max_factors'?\n"
        "      max_factor: 3\n"
        "      ^"
    )


def test_errors_are_listed_together_in_order(load_spec):
    text = RELATIONS_HEADER + "  r: {from: aa, to: b, typ: object-object, file: r.csv}\nseed: x\n"
    problems = list_problems(load_spec, text)
    assert [(problem.line, problem.column) for problem in problems] == [(7, 13), (7, 24), (8, 7)]
    assert "Did you mean 'a'?" in problems[0].message


def make_table_spec(keys):
    return f"version: 1\ntables:\n  a: {{{keys}}}\n"


@pytest.mark.parametrize(
    ("text", "position", "code"),
    [
        ("", "1:1", "not_a_spec"),
        ("name,a\nx,1\n", "1:1", "not_a_spec"),
        ("tables: {a: {file: a}}", "1:1", "missing_key"),
        ("version: 2\ntables: {a: {file: a}}", "1:10", "unsupported_version"),
        ("version: 1\ntables: {}", "2:1", "no_tables"),
        (TWO_TABLES + "  a: {file: c.csv}", "5:3", "duplicate_key"),
        (TWO_TABLES + "\tseed: 1", "5:1", "invalid_yaml"),
        (TWO_TABLES + "title: Plants: a study", "5:14", "invalid_yaml"),
        (TWO_TABLES + "title: 'open\n", "5:8", "invalid_yaml"),
        (TWO_TABLES + " seed: 1", "5:2", "invalid_yaml"),
        (TWO_TABLES + "title: *x", "5:8", "invalid_yaml"),
        (TWO_TABLES + "title: !!python/object:os.system x", "5:8", "invalid_yaml"),
        (TWO_TABLES + "title: a\x00", "5:9", "invalid_yaml"),
        (TWO_TABLES + 'title: "\\ud800"', "5:8", "invalid_yaml"),
        (TWO_TABLES + "---\nseed: 1", "6:1", "invalid_yaml"),
        (TWO_TABLES + "factorize:\n  coverage: 0,9", "6:13", "expected_number"),
        (TWO_TABLES + "factorize: {coverage: 1,0}", "5:25", "unknown_key"),
        (TWO_TABLES + "factorize: {method: “minimal”}", "5:21", "invalid_choice"),
        (TWO_TABLES + "factorize: {coverage: 90}", "5:23", "value_too_large"),
        (TWO_TABLES + "factorize: {coverage: nan}", "5:23", "expected_number"),
        (TWO_TABLES + "factorize: {coverage: 1e-999999999}", "5:23", "too_many_digits"),
        (TWO_TABLES + "factorize: {method: minimum}", "5:21", "invalid_choice"),
        (TWO_TABLES + "factorize: {effort: 3}", "5:13", "unused_key"),
        (TWO_TABLES + "factorize: {method: given}", "5:21", "missing_key"),
        (TWO_TABLES + "link: {approach: alpha}", "5:18", "missing_key"),
        (TWO_TABLES + "link: {alpha: 0.5}", "5:1", "missing_key"),
        (TWO_TABLES + "link: wide", "5:7", "expected_mapping"),
        (make_table_spec('file: "C:\\Users\\a.csv"'), "3:18", "invalid_yaml"),
        (make_table_spec("file: a, columns: {x: flag}"), "3:16", "unused_key"),
        (make_table_spec("file: a, layout: records, columns: {x: bins}"), "3:46", "missing_key"),
        (make_table_spec("file: a, database: b"), "3:16", "conflicting_keys"),
        (make_table_spec("database: b"), "3:17", "missing_key"),
        (make_table_spec("file: a, encoding: rot13"), "3:26", "unknown_encoding"),
        (make_table_spec("file: a, grades: [1, 2, 1]"), "3:31", "duplicate_value"),
        (make_table_spec(""), "3:3", "missing_source"),
        (TWO_TABLES + f"relations:\n  r: {{{RELATION_KEYS}}}", "6:3", "missing_link"),
        (
            RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}, layout: pairs, value: v, at_least: 4}}",
            "7:82",
            "missing_among",
        ),
        (RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}, same: true}}", "7:57", "conflicting_keys"),
        (
            RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}, grades: [a, b, c]}}\njoins: {{j: [x]}}",
            "8:13",
            "unknown_relation",
        ),
        (
            RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}}}\njoins: {{j: [r, r]}}",
            "8:16",
            "unjoinable_relation",
        ),
        (
            RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}}}\nfactorize: {{method: guided, by: r}}",
            "8:33",
            "guide_cycle",
        ),
    ],
)
def test_error_reports_position_and_code(load_spec, text, position, code):
    [problem] = list_problems(load_spec, text)
    assert str(problem).startswith(f"s.yaml:{position}: ")
    assert problem.code == code


def test_error_message_names_key_limit_and_value(load_spec):
    [problem] = list_problems(load_spec, TWO_TABLES + "factorize: {coverage: 90}")
    assert problem.message == "`coverage` must be 1 or less, got '90'."


def test_curly_quotes_are_named_as_the_cause(load_spec):
    [problem] = list_problems(load_spec, TWO_TABLES + "factorize: {method: “minimal”}")
    assert "curly quotes" in problem.message


def test_grades_from_also_are_validated_for_relations(load_spec):
    text = RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}}}"
    overrides = "tables.a.also=[{file: g.csv, grades: [x, y, z]}]", "link.share=0.5"
    assert [item.code for item in list_problems(load_spec, text, *overrides)] == [
        "grades_unsupported"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "  c: {databse: 'postgresql://me:s3cr@t/x@host/db'}",
        "  c: {database: 'postgresql://host/db?password=s3cr'}",
        "  c: {file: a, password: s3cr}",
        "  c: postgresql://me:s3cr@host/db",
    ],
)
def test_excerpt_masks_passwords(load_spec, line):
    assert "s3cr" not in "".join(map(str, list_problems(load_spec, TWO_TABLES + line)))


def test_override_keeps_other_inherited_keys():
    spec, _ = read_spec(PAPER_DIRECTORY / "restaurants.yaml", ["relations.likes.link.alpha=0.6"])
    assert (spec.get_link_spec("likes").approach, spec.get_link_spec("likes").alpha) == (
        "alpha",
        Decimal("0.6"),
    )
    assert spec.get_link_spec("cooks").alpha == Decimal("0.5")


def test_override_of_anchor_does_not_change_aliases(load_spec):
    spec = load_spec(
        RELATIONS_HEADER + f"  r.1: &r {{{RELATION_KEYS}}}\n  s: *r",
        "relations.r.1.label=no",
        "link.merge=",
    )
    assert [relation.label for relation in spec.relations.values()] == ["no", "relate to"]


@pytest.mark.parametrize(
    ("override", "location", "code"),
    [("sed=1", "--set sed", "unknown_key"), ("seed", "--set seed", "invalid_override")],
)
def test_override_error_is_located_on_the_command_line(load_spec, override, location, code):
    [problem] = list_problems(load_spec, TWO_TABLES, override)
    assert (problem.file, problem.code) == (location, code)


def test_default_joins_are_the_connected_groups():
    def make_relation(table_names, **keys):
        return {
            "from": table_names[0],
            "to": table_names[1],
            "type": "object-object",
            "file": "f",
        } | keys

    relations = {name: make_relation(name) for name in ("ab", "de", "cb", "aa")}
    relations["cd"] = make_relation("cd", link={"approach": "induced"})
    data = {"version": 1, "link": {"approach": "wide"}, "relations": relations}
    data["tables"] = {name: {"file": "f"} for name in "abcde"}
    assert resolve_joins(validate_spec(data)) == {"ab+cb": ("ab", "cb")}
    assert resolve_joins(validate_spec(data | {"joins": {}})) == {}


EXPONENTIAL_ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(35)
)
NESTED_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(2000))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("# " + "x" * 2_000_000, "1,000,000 bytes"),
        ("a: " + "[" * 200_000, "40 levels"),
        (NESTED_ALIASES, "40 levels"),
        (EXPONENTIAL_ALIASES, "500,000 values"),
    ],
    ids=["size", "nesting", "nested aliases", "aliases"],
)
def test_a_spec_past_a_limit_is_refused_quickly(tmp_path, text, limit):
    (tmp_path / "s.yaml").write_text(text)
    limits = {resource.RLIMIT_AS: 2**29, resource.RLIMIT_CPU: 10}
    process = run_mrbfa("run", tmp_path / "s.yaml", limits=limits)
    assert process.returncode == 2
    assert limit in process.stderr


SAMPLE_SPECS = [path.read_text() for path in (PAPER_DIRECTORY / "dating.yaml", DEMO_SPEC)]
YAML_TOKENS = [
    *"[]{}:,&*!|>'\"#?-\\\n\t ",
    "<<",
    "---",
    "%",
    "\\U",
    "\x85",
    "*seeks",
    "9" * 5000,
    "é",
]


@pytest.mark.slow
@settings(max_examples=400)
@given(st.sampled_from(SAMPLE_SPECS), st.data())
def test_corrupted_text_gives_spec_or_located_error(load_spec, text, data):
    for _ in range(data.draw(st.integers(1, 4))):
        offset, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
        text = text[:offset] + data.draw(st.sampled_from(YAML_TOKENS)) + text[offset + length :]
    try:
        assert load_spec(text).tables
    except MrbfaError as error:
        assert all(problem.file and problem.line and problem.column for problem in error.problems)


SCHEMA = json.loads((ROOT / "schemas" / "spec.schema.json").read_text())
KEYS = sorted(
    {key for section in (SCHEMA, *SCHEMA["$defs"].values()) for key in section["properties"]}
)
SCALARS = [
    "a",
    "b",
    "r",
    "1",
    "0.5",
    "-1",
    "",
    "true",
    "auto",
    "guided",
    "pairs",
    "bins",
    "induced",
]
VALUES = st.recursive(
    st.none() | st.sampled_from(SCALARS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=4,
)


@pytest.mark.slow
@settings(max_examples=600)
@given(st.sampled_from(["", "tables.a.", "relations.r.", "link.", "factorize."]), st.data())
def test_any_value_under_any_key_gives_spec_or_error(load_spec, section, data):
    setting = f"{section}{data.draw(st.sampled_from(KEYS))}={json.dumps(data.draw(VALUES))}"
    with suppress(MrbfaError):
        assert load_spec(RELATIONS_HEADER + f"  r: {{{RELATION_KEYS}}}", setting).tables
