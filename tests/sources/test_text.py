"""Encodings, inner spaces, years, time zones and values that a spreadsheet has damaged."""

import pytest

from tests.sources.support import (
    expect_error,
    get_attributes_by_object,
    get_entry,
    get_notes,
    load_file,
    load_relation,
)

NAMES = {
    "cp1252": ["Zoë Müller", "François Lefèvre", "José Muñoz", "Søren Åberg"],
    "cp1250": ["Jiří Černý", "Růžena Dvořáková", "Tomáš Němec", "Přemysl Kříž"],
    "cp1251": ["Яна Иванова", "Пётр Смирнов", "Ольга Кузнецова", "Юрий Попов"],
    "cp1253": ["Γιώργος Νικολάου", "Μαρία Παππά", "Ελένη Γεωργίου", "Νίκος Δήμου"],
    "cp1254": ["Ayşe Yılmaz", "Çağla Şahin", "İbrahim Doğan", "Gökhan Aydın"],
    "cp932": ["田中さくら", "鈴木ひろし", "佐藤ゆうこ", "高橋けんじ"],
}


@pytest.mark.parametrize("filler_count", [0, 30_000])
@pytest.mark.parametrize("encoding", NAMES)
@pytest.mark.slow
def test_legacy_encodings(encoding, filler_count):
    names = [*(f"person{i}" for i in range(filler_count)), *NAMES[encoding]]
    loaded = load_file(("id,a\n" + "".join(f"{name},x\n" for name in names)).encode(encoding))
    assert loaded.context.objects[-4:] == tuple(NAMES[encoding])
    assert get_notes(loaded)["detected_encoding"]["word"] in NAMES[encoding][0]


@pytest.mark.parametrize("prefix", ["\ufeffid,a\n", "id,a\nKöln,x\n", "id,a\nKöln,x\nZoë,x\n"])
def test_utf8_with_invalid_byte_is_rejected(prefix):
    with expect_error("invalid_encoding", "utf-8", "0xf6"):
        load_file(prefix.encode() + b"J\xf6rg,x\n")


def test_names_that_differ_in_inner_spaces_are_one():
    text = "who,city\nAnn  Lee,New York\nAnn Lee,Oslo\nBob,New\u2009York\nCy,San  Remo\n"
    assert get_attributes_by_object(load_file(text, layout="pairs")) == {
        "Ann Lee": ["New York", "Oslo"],
        "Bob": ["New York"],
        "Cy": ["San  Remo"],
    }
    assert load_relation("id,a  b\nAnn  Lee,x\n", ["Ann Lee"], ["a b"]).context.ones == 1
    assert load_file(text, layout="pairs", where={"city": "San Remo"}).context.objects == ("Cy",)
    with expect_error("duplicate_id", "'Ann Lee'"):
        load_file("id,a\nAnn  Lee,x\nAnn Lee,\n")


@pytest.mark.parametrize("text", ["01/02/24", "13-Feb-24", "31.12.99 10:00"])
@pytest.mark.parametrize("scale", [{"count": 2}, {"cuts": ["2020-01-01"]}])
def test_two_digit_year(text, scale):
    with expect_error("two_digit_year", text):
        load_file(
            f"id,day\nAnn,{text}\n", layout="records", columns={"day": {"scale": "bins"} | scale}
        )


def test_full_width_characters():
    text = "who,city,days\nAnn,Ｏｓｌｏ,１２\nBob,Oslo,3\n"
    loaded = load_file(text, layout="pairs", value="days", at_least=10)
    assert get_attributes_by_object(loaded) == {"Ann": ["Oslo"], "Bob": []}


def test_timestamp_keeps_local_date():
    text = "id,item,at\nAnn,a,2024-01-01T00:30+01:00\nBob,a,2023-12-31T23:30-05:00\n"
    assert load_file(text, layout="pairs", where={"at": {"min": "2024-01-01"}}).context.objects == (
        "Ann",
    )


@pytest.mark.parametrize("heading", ["fee", "FEE"])
def test_heading_case_does_not_change_decimal_separator(heading):
    bins = {"scale": "bins", "count": 2}
    text = 'id,size,fee\nAnn,1.234,"12,5"\nBob,2.345,20\n'
    loaded = load_file(text, layout="records", columns={"size": bins, heading: bins})
    assert get_entry(loaded).bins[0].cuts == ("2345",)


@pytest.mark.parametrize(
    "value", ["#NV", "#WERT!", "#¡DIV/0!", "#¿NOMBRE?", "#ЗНАЧ!", "#Н/Д", "Err:502"]
)
def test_error_values_in_any_language(value):
    with expect_error("spreadsheet_error", value):
        load_file(f"who,item\nAnn,#hashtag\nBob,{value}\n", layout="pairs")


@pytest.mark.parametrize(
    "ids", [("2.04391E+11",) * 2, ("2,04E+15", "7"), ("1234567890123450000", "2234567890123460000")]
)
def test_rounded_ids(ids):
    for keys in ({"layout": "pairs"}, {}):
        with expect_error("rounded_id", ids[0]):
            load_file("id;item\n{};x\n{};x\n".format(*ids), **keys)


def test_exact_long_ids_are_kept():
    ids = ("1234567890123456789", "1000000000000000000", "1e+05")
    assert load_file("id,a\n" + "".join(f"{name},x\n" for name in ids)).context.objects == ids
