"""Fills in a template. Whatever is put in it stays text, and its policy lets no script run but the chat's."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from cauce.gateway.problems import Problem
from cauce.gateway.web.exchange import Headers, Response

if TYPE_CHECKING:
    from jinja2 import Environment


def page(status: int, template: str, title: str, text: str = "", **values: object) -> Response:
    environment, headers = _setting()
    html = environment.get_template(f"{template}.html").render({"title": title, "text": text, "problems": ()} | values)
    return Response(status, headers, html.encode(errors="replace"))


def notice(status: int, title: str, text: str) -> Response:
    return page(status, "page", title, text)


def refusal(problem: Problem, title: str) -> Response:
    response = notice(problem.status, title, sentence(problem.detail))
    return response._replace(headers=[*response.headers, *problem.headers])


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


@cache
def _setting() -> tuple["Environment", Headers]:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    style, script = ((files(__package__) / "templates" / name).read_text() for name in ("page.css", "chat.js"))
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.globals |= {"style": style, "chat_script": script}
    policy = b"default-src 'none'; style-src %b; script-src %b; connect-src 'self'; frame-ancestors 'none'"
    return environment, [
        (b"content-type", b"text/html; charset=utf-8"),
        (b"content-security-policy", policy % (_source(style), _source(script))),
        (b"cache-control", b"no-store"),
        (b"referrer-policy", b"same-origin"),
        (b"x-content-type-options", b"nosniff"),
        (b"x-robots-tag", b"noindex"),
    ]


def _source(inline: str) -> bytes:
    return b"'sha256-%b'" % base64.b64encode(hashlib.sha256(inline.encode()).digest())
