"""The quick reader and the slow one cut a file into the same cells as pandas."""

import gzip
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions import source
from medalbench.submissions.header import find_header
from medalbench.submissions.limits import Bounds
from medalbench.submissions.reader import read_table
from medalbench.submissions.rows import form_of
from tests.support.data import session_folder

WANTED = {"id": ["id"], "y": ["y"]}


def cells_of(content):
    path = session_folder("reader") / "file.csv"
    path.write_bytes(content)
    return read_table(path, WANTED, Bounds(10, 100)).cells["y"].fill_null("").to_list()


@settings(max_examples=200)
@given(st.text('"" ab', max_size=7), st.sampled_from(["\n", "\r\n", "\r\r\n"]))
def test_quotes_are_read_as_pandas_reads_them(cell, line_end):
    content = line_end.join(["id,y", f"1,{cell}", "2,b", ""]).encode()
    try:
        expected = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)["y"].tolist()
    except pd.errors.ParserError:
        with pytest.raises(InvalidSubmissionError, match="never closed"):
            cells_of(content)
    else:
        assert cells_of(content) == expected


@pytest.mark.parametrize("block", [1, 2, 3, 5, 100])
@pytest.mark.parametrize(
    ("rows", "regular"),
    [('1,"a""b"\n"2",""', True), ('1,"a\n,"\r\n', True), ('1,"a" "b"\n', False), ('1,a"b"\n', False), ('1,"a', False)],
)
def test_quoting_is_judged_alike_wherever_a_block_ends(monkeypatch, block, rows, regular):
    monkeypatch.setattr(source, "_BLOCK", block)
    text = f'a "title\nid,y\n{rows}'

    assert (form_of(text.encode(), find_header(text, WANTED, set())[0], Bounds(10, 100)) == "regular") == regular


@pytest.mark.parametrize("ignored", [1, 33, 500])
@pytest.mark.parametrize("surplus", [",5", ",,5"])
def test_surplus_cells_are_noticed_however_many_columns_are_ignored(ignored, surplus):
    rest = ",x" * ignored

    with pytest.raises(InvalidSubmissionError, match="Line 3 has"):
        cells_of(f"id,y{rest}\n1,0{rest}\n2,0{rest}{surplus}\n".encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_character_may_straddle_two_blocks(monkeypatch, encoding):
    monkeypatch.setattr(source, "_BLOCK", 5)

    assert cells_of('id,y\n1,é€é"\n2,ñ\n'.encode(encoding)) == ['é€é"', "ñ"]


@pytest.mark.parametrize("rows_above", [0, 70_000])
@pytest.mark.parametrize(("row", "encoding"), [("2,привет,x", "cp1251"), ("2,café,x", "cp1252"), ("2,x,é", "cp1252")])
def test_no_encoding_is_guessed(rows_above, row, encoding):
    content = b"id,y,ignored\n" + b"1,a row of plain text,x\n" * rows_above + f"{row}\n3,x,x\n".encode(encoding)

    with pytest.raises(InvalidSubmissionError, match=f"Line {rows_above + 2:,}: the byte 0xE. is not UTF-8 text"):
        cells_of(content)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_needs_the_byte_order_mark_of_utf_16(encoding):
    with pytest.raises(InvalidSubmissionError, match="UTF-32, or UTF-16 without a byte-order mark"):
        cells_of("id,y\n1,a\n".encode(encoding))


def test_gzip_in_several_parts_with_padding():
    assert cells_of(gzip.compress(b"id,y\n1,") + gzip.compress(b"a\n") + bytes(50_000)) == ["a"]


@pytest.mark.parametrize("damage", [lambda packed: packed[:-4], lambda packed: packed[:-8] + bytes(8)])
def test_damaged_gzip_is_refused(damage):
    with pytest.raises(InvalidSubmissionError, match="cannot be unpacked"):
        cells_of(damage(gzip.compress(b"id,y\n1,a\n")))
