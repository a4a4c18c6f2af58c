"""However people save a file, it gives the same result as the clean one."""

import gzip
import unicodedata

import pytest

from tests.sources.support import (
    get_attributes_by_object,
    get_contents,
    get_entry,
    get_notes,
    load_file,
)

COLUMNS = {
    "city": "nominal",
    "height": {"scale": "bins", "cuts": [1.7]},
    "born": {"scale": "bins", "cuts": ["1990-06-01"]},
}
CLEAN = {
    "cross": (
        'name,swims,café,legs\nZoë,x,,x\nJohn Smith,x,x,\n5" disk,,,\nBat,,x,x\n',
        {},
        {"Zoë": ["swims", "legs"], "John Smith": ["swims", "café"], '5" disk': []}
        | {"Bat": ["café", "legs"]},
    ),
    "pairs": (
        'who,item\nZoë,5" disk\nJohn Smith,café\nZoë,café\n',
        {"layout": "pairs"},
        {"Zoë": ['5" disk', "café"], "John Smith": ["café"]},
    ),
    "records": (
        "id,height,born,city\nZoë,1.65,1990-12-25,São Paulo\nJohn Smith,1.8,1990-02-13,\n",
        {"layout": "records", "columns": COLUMNS},
        {
            "Zoë": ["city=São Paulo", "height<1.7", "born>=1990-06-01"],
            "John Smith": ["height>=1.7", "born<1990-06-01"],
        },
    ),
}


def map_cells(text, change):
    return "\n".join(",".join(map(change, line.split(","))) for line in text.splitlines())


VARIANTS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "sep line": lambda text: "sep=^\r\n" + text.replace(",", "^"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "BOM and sep line": lambda text: f"sep=,\n{text}".encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "title": lambda text: f"Club survey\n{text}",
    "title and blank row": lambda text: f"Club survey,,,\nSpring 2024,,,\n,,,\n{text}",
    "title with a comma": lambda text: "Survey, spring\n\n" + text.replace(",", ";"),
    "comments": lambda text: f"# Exported on 5 May\n{text}",
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,\n  \n"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "trailing separators below": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "short rows": lambda text: "\n".join(line.rstrip(",") for line in text.splitlines()),
    "padding": lambda text: map_cells(text, " {}\u00a0 ".format),
    "quotes": lambda text: map_cells(text, lambda cell: '"{}"'.format(cell.replace('"', '""'))),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("layout", CLEAN)
def test_variant_equals_clean_file(layout, variant):
    text, keys, expected = CLEAN[layout]
    loaded = load_file(VARIANTS[variant](text), **keys)
    assert get_attributes_by_object(loaded) == expected
    assert get_contents(loaded) == get_contents(load_file(text, **keys))
    assert set(get_notes(loaded)) <= {"detected_encoding"}


@pytest.mark.parametrize("name", ["a[1].csv", "my data (2).CSV", "données.txt", "t.tsv", "t"])
def test_special_characters_in_file_name(name):
    load_file("id,decoy\nother,x\n", "a1.csv")
    assert get_attributes_by_object(load_file("id,a\nAnn,x\n", name)) == {"Ann": ["a"]}


def test_gzip():
    assert get_attributes_by_object(load_file(gzip.compress(b"id;a\nAnn;x\n"), "t.csv.gz")) == {
        "Ann": ["a"]
    }


def test_names_that_look_like_numbers_stay_distinct():
    names = ("007", "7", "NA", "1.1", "1.10", "null", "1e3", "1000")
    grid = f"id,{','.join(names)}\n" + "".join(f"{name},x\n" for name in names)
    assert get_contents(load_file(grid))[:2] == (names, names)
    pairs = "a,b\n" + "".join(f"{name},{name}\n" for name in names)
    assert get_attributes_by_object(load_file(pairs, layout="pairs")) == {
        name: [name] for name in names
    }


def test_separators_and_line_ends_inside_cells():
    loaded = load_file('id;a, b, c\n"Smith; John";x\n"two\nlines";x\nLee, Ann, Dr;\n')
    assert get_attributes_by_object(loaded) == {
        "Smith; John": ["a, b, c"],
        "two\nlines": ["a, b, c"],
    } | {"Lee, Ann, Dr": []}


def test_all_boolean_spellings():
    yes, no = "x X × ✓ 1 1.0 yes YES y True t", "0 0.0 . - no No n FALSE f "
    values = [*yes.split(), *no.split(" ")]
    loaded = load_file("id,a\n" + "".join(f"r{i},{value}\n" for i, value in enumerate(values)))
    assert get_contents(loaded)[2] == [[value in yes.split()] for value in values]


def test_spec_keys_override_detection():
    data = "Отчёт:год\nid:a\nЯна:x\n".encode("cp1251")
    assert get_attributes_by_object(
        load_file(data, encoding="cp1251", separator=":", header=2)
    ) == {"Яна": ["a"]}
    assert get_attributes_by_object(load_file("Ann,x\n", header=["id", "a"])) == {"Ann": ["a"]}
    assert get_attributes_by_object(load_file("a,note,id\nx,hi,Ann\n", id="id", ignore="note")) == {
        "Ann": ["a"]
    }


def test_row_of_totals_is_skipped_only_if_it_adds_up():
    rows = "id,a,b\nAnn,1,1\nBob,1,0\n"
    loaded = load_file(rows + "Total,2,1\n")
    assert (loaded.context.objects, get_entry(loaded).totals) == (("Ann", "Bob"), 1)
    assert load_file(rows + "Total,1,1\n").context.objects == ("Ann", "Bob", "Total")
