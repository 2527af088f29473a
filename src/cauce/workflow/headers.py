"""Checks of the HTTP headers that a definition names."""

import re

from cauce.workflow.wording import show

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")

STORED_BODY = ":stored"
"""No user can give this name. In an answer to a caller, its JSON names the file or dataset that is the body."""


def check_header_name(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise ValueError(f"{show(name)} is not a valid header name")
    return name
