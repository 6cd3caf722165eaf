import io
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.tables import read_table, write_table

CLEAN = "name,mean error\nZoë,1234.5\nb,-0.25\n"
QUICK = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "t.csv"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["name", "mean error"])
    return [(row.text("name"), row.number("mean error")) for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Errors, by "name\n\n' + CLEAN,
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("\nb", "\nname,mean error\nb"),
        ' Name , MEAN_Error \n "Zoë" , 1234.5\nb,\N{MINUS SIGN}0.25',
        'name,MeanError\nZoë,"1,234.5"\nb,-2.5E-1',
        "mean error;name;note\n1.234,5;Zoë\n-0,25;b;fine",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(path, content):
    assert read(path, content) == [("Zoë", 1234.5), ("b", -0.25)]


@pytest.mark.parametrize(
    "content",
    [
        "name;mean error\na;1,234",
        "name;mean error\na;1.234\nb;0.5",
        "name;mean error;p\na;1,234;0.1\nb;1.100,5;0.2",
        "name\tmean error\tother\na\t1,234\t0,5",
        'name,mean error,p,q\na,"1,234",0.1,0.2\nb,"0,5",0.1,0.2',
    ],
)
def test_other_cells_settle_the_decimal_mark(path, content):
    assert read(path, content)[0] == ("a", 1.234)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + 'c,"1,234"', "line 4: mean error: '1,234' can be read two ways; write 1234 or 1.234"),
        ("name;mean error\na;1.234\nb;0,5", "line 2: .*write 1234 or 1,234"),
        (CLEAN + "c,1,5", "line 4: 3 cells under 2 column names"),
        (CLEAN + '"two\nlines",1\nc,1_0', "line 6: .*'1_0' is not a number"),
        (CLEAN + "c,inf", "line 4: .*finite"),
        (CLEAN + "c", "line 4: .*an empty cell"),
        (CLEAN + "Total,1234.25", "line 4: 'Total' sums up"),
        (CLEAN.replace("Zoë", '"Zoë'), "line 2: .*quotation mark"),
        (CLEAN + 'c,"1', "line 4: .*quotation mark"),
        ("name,mean error,Name\n", "line 1: two columns are named 'name'"),
        ("Title\nname;error\n", "line 2: no column named 'mean error'; the line has 'name', 'error'"),
        ("\n\n", "empty"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04\x14\x00", "workbook"),
    ],
)
def test_doubtful_or_broken_tables_are_refused(path, content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read(path, content)


def test_a_missing_or_oversized_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"t.csv: cannot be read"):
        read_table(tmp_path / "t.csv", [])
    monkeypatch.setattr("trigpoint_ml.files.tables.MAX_TABLE_MB", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(tmp_path / "t.csv", CLEAN + "\n" * 1_000_000)


def test_optional_numbers_and_columns(path):
    path.write_text("Id;U\na;\nb;NA\nc;nan\nd;-inf\ne;0,5\n")
    table = read_table(path, ["u"])
    assert [row.optional_number("u") for row in table.rows] == [None, None, None, -math.inf, 0.5]
    assert (table.columns, table.rows[4].cells, table.delimiter) == (("Id", "U"), ("e", "0,5"), ";")
    assert (table.has("id"), table.has("v"), table.rows[0].text("v")) == (True, False, "")


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    out = io.StringIO()
    write_table(out, ["=a"], [["=1+1", "@x", "-1+2", "+A1", -1.5, "-2", None, np.True_, np.float32(0.5)]])
    assert out.getvalue() == "'=a\n'=1+1,'@x,'-1+2,'+A1,-1.5,-2,,true,0.5\n"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["a"], ([1 / n] for n in (1, 0)))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


@QUICK
@given(st.lists(st.tuples(st.text("=+-@'\",;\t\r\n 1.aë").map(str.strip), st.floats(allow_nan=False))))
def test_what_is_written_reads_back(path, rows):
    write_table(path, ["text", "number"], rows)
    table = read_table(path, ["text", "number"])
    assert [(row.text("text"), row.optional_number("number")) for row in table.rows] == rows


@QUICK
@given(st.sampled_from(["", CLEAN]), st.text("\",;\t\r\n\0 1.-e'ë", max_size=30))
def test_any_text_is_read_or_refused_with_a_message(path, start, tail):
    with suppress(InputError):
        assert all(math.isfinite(number) for _, number in read(path, start + tail))
