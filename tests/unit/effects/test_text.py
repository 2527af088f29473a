import pytest

from cauce.effects.text import decode_text, is_charset

TEXT = "José paid 5 €"


@pytest.mark.parametrize("charset", [None, "utf-8", "ISO-8859-1", "utf-16", "nonsense"])
@pytest.mark.parametrize("written", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_outranks_the_label(written, charset):
    assert decode_text(f"\ufeff{TEXT}".encode(written), charset) == TEXT


@pytest.mark.parametrize(
    ("label", "written", "text"),
    [
        ("ISO-8859-1", "cp1252", TEXT),
        (" Latin1 ", "cp1252", TEXT),
        ("us-ascii", "cp1252", TEXT),
        ("utf-16", "utf-16-le", TEXT),
        ("Shift_JIS", "cp932", "①髙"),
        ("gb2312", "gbk", "镕"),
        ("utf8mb4", "utf-8", TEXT),
        ("zlib", "utf-8", TEXT),
        (None, "utf-8", TEXT),
    ],
)
def test_a_label_means_what_it_means_to_a_browser(label, written, text):
    assert decode_text(text.encode(written), label) == text


def test_bytes_that_the_encoding_lacks_are_refused_or_marked():
    with pytest.raises(UnicodeError):
        decode_text(b"Jos\xe9")
    assert decode_text(b"Jos\xe9", errors="replace") == "Jos\ufffd"


def test_only_labels_of_text_are_charsets():
    assert [is_charset(label) for label in ("Windows-1252", "utf8", "zlib", "")] == [True, True, False, False]
