import pytest

from mevis_ext.common.text import decode_text

TEXT = "the \u201cCAFÉ\u201d sign\r\nthe naïve cat\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_read_with_or_without_a_byte_order_mark(mark, encoding):
    assert decode_text((mark + TEXT).encode(encoding)) == TEXT


@pytest.mark.parametrize(
    "encodings", [("cp1252",), ("cp1252", "utf-8"), ("utf-8-sig", "cp1252", "utf-8")]
)
def test_a_file_may_be_joined_from_utf_8_and_windows_text(encodings):
    assert decode_text(b"".join(map(TEXT.encode, encodings))) == TEXT * len(encodings)


def test_bytes_that_windows_leaves_undefined_are_latin_1():
    assert decode_text(b"caf\xe9 \x81") == "café \x81"


def test_half_a_utf_16_character_spoils_only_itself():
    assert decode_text(TEXT.encode("utf-16") + b"\n") == TEXT + "\N{REPLACEMENT CHARACTER}"
