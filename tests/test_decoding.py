import pytest

from agent.support.files import InputError, decode

RUSSIAN = "Оплата за декабрь получена, спасибо.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        ("十二月の支払いを受け取りました。", "shift_jis"),
        ("十二月的付款已经收到，谢谢。", "gbk"),
        ("十二月的付款已經收到，謝謝。", "big5"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Le café de la Straße coûte 5 €.", "cp1252"),
    ],
    ids=range(7),
)
def test_a_code_page_is_detected_and_named_as_a_guess(text, encoding):
    found = decode(data := text.encode(encoding))
    assert found.text == text and found.text.encode(found.encoding) == data
    assert f"read as {found.encoding}, a guess" in found.doubt


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_bom_settles_it_and_the_codec_adds_none(encoding):
    data = f"\ufeff{RUSSIAN}".encode(encoding)
    assert decode(data) == decode(data, encoding[:6]) == (RUSSIAN, encoding, "")


@pytest.mark.parametrize("text", ["", "é", "+AGE-", "\x1b[31mred", "# coding: cp1251\né"])
def test_valid_utf_8_is_never_anything_else(text):
    assert decode(text.encode()) == (text, "utf-8", "")


def test_a_given_encoding_wins_and_says_what_does_not_fit():
    assert decode(b"\xa35", "Windows-1252") == ("£5", "cp1252", "")
    text, _, doubt = decode("più".encode() + b"\xff", "utf8")
    assert (text, doubt) == ("più\ufffd", "It has bytes that are not utf-8, shown as \ufffd.")


@pytest.mark.parametrize("name", ["klingon", "rot13", "zlib", "a\0b"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(InputError, match="is no encoding"):
        decode(b"text", name)
