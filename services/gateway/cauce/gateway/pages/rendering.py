"""Fills in a template. Whatever is put in it stays text, and its policy lets no script run besides."""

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

    style = (files(__package__) / "templates" / "page.css").read_text()
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.globals["style"] = style
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest())
    return environment, [
        (b"content-type", b"text/html; charset=utf-8"),
        (b"content-security-policy", b"default-src 'none'; style-src 'sha256-%b'; frame-ancestors 'none'" % digest),
        (b"cache-control", b"no-store"),
        (b"referrer-policy", b"same-origin"),
        (b"x-content-type-options", b"nosniff"),
        (b"x-robots-tag", b"noindex"),
    ]
