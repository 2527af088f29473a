"""What the README and the manual name must exist."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

from cauce.cli.main import app
from cauce.gateway.operations import OPERATIONS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CAUCE = get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"```.*?```", "", text_of(page), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text_of(PAGES[0])] == []


@each_page
def test_commands_and_their_flags_exist(page):
    # The flags of `serve` are settings, whose page is generated.
    for line in re.findall(r"(?:`|^|\$ |\| )cauce (?!serve)([^`\n#]*)", text_of(page), re.M):
        command, words = CAUCE, line.split()
        while words and hasattr(command, "get_command") and re.fullmatch("[a-z][a-z-]*", words[0]):
            command = command.get_command(None, words.pop(0))
            assert command, line
        flags = {flag for each in command.params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if re.fullmatch("--?[a-z][a-z-]*", word)} <= flags | {"--help", "--namespace"}, (
            line
        )


def test_make_targets_exist():
    makefile = text_of(ROOT / "Makefile")
    rules = makefile + "".join(text_of(ROOT / name) for name in re.findall(r"^include (.+)", makefile, re.M))
    targets = " ".join(re.findall(r"^([a-z][a-z -]*):", rules, re.M)).split()
    named = {name for page in PAGES for name in re.findall(r"(?:`|```sh\n)make ([a-z-]+)", text_of(page))}
    assert named - set(targets) == set()


def test_the_api_page_lists_exactly_the_routes():
    def unnamed(routes):
        return {re.sub(r"\{\w+\}", "{}", route) for route in routes}

    listed = re.findall(r"`((?:GET|PUT|POST|DELETE) /[^`]*)`", text_of(ROOT / "docs/api.md"))
    assert unnamed(listed) == unnamed(route for operation in OPERATIONS for route in operation.routes)
