from difflib import ndiff

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrbfa.core.errors import MrbfaError
from mrbfa.spec.editing import add_guesses, get_value, list_guesses, remove_guesses, set_value
from mrbfa.spec.yaml_tree import parse_yaml

TEXT = """\
# An opening comment
version: 1
description: >
  Two
  lines.

link: {approach: alpha,   alpha: 0.50}  # guess: a threshold
tables:
    people:  # the members
        file: 'people.csv'
        missing: [no, 010, "#"]
        columns:
            age: {scale: bins, count: 3}  # guess: numbers
            # between the entries
            job: nominal
        also:
        - file: a.csv
          sheet: one
        - file: b.csv
        ignore:
          - first  # a note
          - second
        labels:
    empty: {}
seed: 007"""


def parse_data(text):
    return parse_yaml(text).to_plain_data()


def list_changed_lines(edited):
    lines = ndiff(TEXT.split("\n"), edited.split("\n"))
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("link alpha", "0.6", "+link: {approach: alpha,   alpha: 0.6}  # guess: a threshold"),
        ("link alpha", None, "+link: {approach: alpha}  # guess: a threshold"),
        ("link approach", None, "+link: {alpha: 0.50}  # guess: a threshold"),
        ("tables people columns age", "flag", "+age: flag  # guess: numbers"),
        ("tables people columns job", None, "-job: nominal"),
        ("tables people columns city", "nominal", "+city: nominal"),
        ("tables people missing", ["no", "010", "#", "?"], '+missing: [no, 010, "#", "?"]'),
        ("tables people ignore", ["first"], "-- second"),
        ("tables people ignore", ["first", "second", "a: b"], '+- "a: b"'),
        ("tables people factorize max_factors", "5", "+factorize: {max_factors: 5}"),
        ("tables empty file", "x.csv", "+empty: {file: x.csv}"),
        ("title", "no", "+title: no"),
    ],
)
def test_one_change_is_a_one_line_diff(path, value, expected):
    changed = list_changed_lines(set_value(TEXT, tuple(path.split()), value))
    assert changed[-1] == expected
    assert [line[0] for line in changed] in (["-", "+"], ["+"], ["-"])


def test_renamed_key_keeps_its_position_and_comment():
    columns = {"years": {"scale": "bins", "count": "3"}, "job": "nominal"}
    edited = set_value(TEXT, ("tables", "people", "columns"), columns)
    assert list_changed_lines(edited)[1:] == ["+years: {scale: bins, count: 3}  # guess: numbers"]


def list_paths(data, path=()):
    children = data.items() if isinstance(data, dict) else enumerate(data)
    for key, child in children:
        yield (*path, key)
        if isinstance(child, dict | list):
            yield from list_paths(child, (*path, key))


TEXTS = st.text(max_size=8) | st.text("a-: #,[]{}'\"\\\n*&!?1.", max_size=4)
KEYS = TEXTS.filter(lambda key: key != "<<")  # the merge key
VALUES = st.recursive(
    TEXTS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=5,
)


@given(st.sampled_from(list(list_paths(parse_data(TEXT)))), st.none() | VALUES)
def test_edit_equals_the_same_change_to_the_data(path, value):
    expected = parse_data(TEXT)
    parent = get_value(expected, path[:-1])
    if value is None:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    edited = set_value(TEXT, path, value)
    assert parse_data(edited) == expected
    assert edited.startswith("# An opening comment\n")


def test_edit_through_alias_leaves_the_anchor_unchanged():
    text = "a: &shared {x: 1, y: 2}\nb: *shared\nc:\n  <<: *shared\n"
    edited = set_value(set_value(text, ("b", "x"), "3"), ("c", "y"), "4")
    assert edited == "a: &shared {x: 1, y: 2}\nb: {x: 3, y: 2}\nc:\n  <<: *shared\n  y: 4\n"
    with pytest.raises(MrbfaError) as caught:
        set_value(text, ("c", "x"), None)
    assert caught.value.codes == ["unsupported_edit"]


def test_guesses_are_listed_removed_and_added_by_key():
    text = "a: 1  # guess: one\n# guess: two\n#   lines\nb: [2]\nc:  # other\n  d: 4\n"
    assert list_guesses(text) == {("a",): "one", ("b",): "two lines"}
    assert list_guesses(set_value(text, ("b",), None)) == {("a",): "one"}
    confirmed = remove_guesses(text, [("a",), ("b",), ("c",)])
    assert confirmed == "a: 1\nb: [2]\nc:  # other\n  d: 4\n"
    assert list_guesses(add_guesses(confirmed, {("c", "d"): "four"})) == {("c", "d"): "four"}
