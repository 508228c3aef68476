import pytest

from mevis_ext.common.text import decode_text

TEXTS = ["the \u201cCAFÉ\u201d sign\r\nthe naïve cat\n", "café", "€", "£ 5", "a", "<?xml é"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_says_the_encoding(encoding):
    for text in (*TEXTS, "红色的车 🙂"):
        assert decode_text(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_unmarked_text_is_read_however_short_or_long(encoding):
    for text in (*TEXTS, "", "x" * 500_000 + "é"):
        assert decode_text(text.encode(encoding)) == text


def test_an_empty_file_is_read_without_a_warning(caplog):
    assert decode_text(b"") == decode_text(b"\xef\xbb\xbf") == "" and not caplog.records


def test_bytes_that_windows_leaves_undefined_are_latin_1():
    assert decode_text(b"caf\xe9 \x81") == "café \x81"
