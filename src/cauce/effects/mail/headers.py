"""Writes a mail's own headers (RFC 5322 and 2047).

The standard library's folding cannot be used: depending on its version, it drops a long name's quotes, encodes the
comma between two addresses, and adds or loses spaces in a subject.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from email.headerregistry import Address
from email.utils import quote
from itertools import groupby

_LINE_CHARS = 76
_LONGEST_PLAIN_WORD = 400
"""No line may pass 998 characters, and only an encoded word can be split."""
_ENCODED_WORD_BYTES = 39
_WORD = re.compile(r" *[^ ]+")
_ATOMS = re.compile(r"[\w !#$%&'*+/=?^`{|}~-]*")


def address_header(name: str, addresses: Sequence[Address]) -> str:
    return _folded(name, _WORD.findall(" " + ", ".join(map(_mailbox, addresses))))


def text_header(name: str, text: str) -> str:
    if all(map(_is_plain, _WORD.findall(text))):
        return _folded(name, _WORD.findall(" " + text))
    return _folded(name, [" " + word for word in _encoded_words(text)])


def _mailbox(address: Address) -> str:
    pieces: list[str] = []
    # Some readers put a space between two encoded words of a name, so as little as possible is encoded.
    for is_plain, words in groupby(filter(None, address.display_name.split(" ")), _is_plain):
        text = " ".join(words)
        if is_plain:
            pieces.append(text if _ATOMS.fullmatch(text) else f'"{quote(text)}"')
        else:
            pieces += _encoded_words(text)
    return " ".join([*pieces, f"<{address.addr_spec}>"]) if pieces else address.addr_spec


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isprintable() and "=?" not in word and len(word) <= _LONGEST_PLAIN_WORD


def _encoded_words(text: str) -> Iterator[str]:
    """Each holds whole characters."""
    content, start = text.encode(), 0
    while start < len(content):
        piece = content[start : start + _ENCODED_WORD_BYTES].decode(errors="ignore").encode()
        yield f"=?utf-8?b?{b64encode(piece).decode()}?="
        start += len(piece)


def _folded(name: str, words: Iterable[str]) -> str:
    """Each word begins with the spaces before it."""
    lines = [f"{name}:"]
    for index, word in enumerate(words):
        if index and len(lines[-1]) + len(word) > _LINE_CHARS:
            lines.append("")
        lines[-1] += word
    return "\r\n".join(lines) + "\r\n"
