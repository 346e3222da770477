"""Decoding text that people wrote."""

import codecs

import pytest

from wheelset.host.errors import WheelsetError
from wheelset.host.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff", "\ufeff\ufeff"], ids=["unmarked", "marked", "marked twice"])
@pytest.mark.parametrize("text", ["", "1", "1.0\n", "naïve 車輪 🛞\n"])
def test_every_unicode_encoding_is_read(encoding, mark, text):
    assert decode((mark + text).encode(encoding), "file") == text


def test_line_ends_become_newlines_and_a_final_ctrl_z_is_dropped():
    assert decode(b"a\r\nb\rc\x1a\n\x1a", "file") == "a\nb\nc\x1a\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\nb\n\xe9", "file:3 is not valid UTF-8"),
        (codecs.BOM_UTF8 + b"a\nb\n\xe9", "file:3 is not valid UTF-8"),
        ("a\nb".encode("utf-16") + b"c", "file:2 is not valid UTF-16"),
        (b"abc\0def", "file holds NUL bytes, so it is not text"),
    ],
)
def test_what_is_not_text_is_refused_with_its_place(data, message):
    with pytest.raises(WheelsetError) as caught:
        decode(data, "file")
    assert caught.value.problems == [(message, "save the file as UTF-8")]
