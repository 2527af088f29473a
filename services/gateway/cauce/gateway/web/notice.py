"""A page that tells a visitor one thing, and runs no script."""

import base64
import hashlib
from html import escape

from cauce.gateway.web.exchange import Response

_STYLE = """
:root { color-scheme: light dark; font: 1.05rem/1.5 system-ui, sans-serif }
main { max-width: 28rem; margin: 18vh auto 0; padding: 0 1.5rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
button { font: inherit; padding: .6rem 1.6rem; border: 0; border-radius: .4rem; color: #fff; background: #0b6e75 }
"""
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style><main><h1>{title}</h1><p>{text}</p>{form}</main></html>
"""
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest())
_POLICY = b"default-src 'none'; style-src 'sha256-%b'; form-action 'self'; frame-ancestors 'none'" % _STYLE_HASH
_HEADERS = [
    (b"content-type", b"text/html; charset=utf-8"),
    (b"content-security-policy", _POLICY),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-robots-tag", b"noindex"),
]


def notice(status: int, title: str, text: str, form: str = "") -> Response:
    page = _PAGE.format(title=escape(title), text=escape(text), form=form, style=_STYLE)
    return Response(status, _HEADERS, page.encode())
