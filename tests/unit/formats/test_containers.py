import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from cauce.modules.pdf import PdfConfig
from cauce.workflow.limits import Limits
from cauce.workflow.templates import StaticContext
from tests.support.definitions import alone, node, problems
from tests.support.files import bytes_of, convert, refusal, whole


def archive(entries):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packing:
        for name, content in entries.items():
            packing.writestr(name, content)
    return buffer.getvalue()


def test_a_zip_gives_its_files_under_harmless_names():
    entries = {"in/": "", "in/A.CSV": "a", "__MACOSX/in/._A.CSV": "x", "../../etc/b.txt": "b", "C:\\docs\\XXo.md": ""}
    file = whole(archive(entries).replace(b"XXo", "ño".encode()))  # UTF-8 that does not say so.
    assert convert("zip", file) == [
        whole(b"a", "in/A.CSV", "text/csv"),
        whole(b"b", "etc/b.txt", "text/plain"),
        whole(b"", "docs/ño.md", "text/markdown"),
    ]
    assert [each["filename"] for each in convert("zip", file, match="*.csv")] == ["in/A.CSV"]


def test_packing_loses_no_file():
    packed = convert("zip", [whole(b"1", "año.txt"), whole(b"2", "AÑO.txt")], action="pack")
    opened = zipfile.ZipFile(io.BytesIO(bytes_of(packed)))
    assert {name: opened.read(name) for name in opened.namelist()} == {"año.txt": b"1", "AÑO (2).txt": b"2"}


def test_an_archive_is_bounded_before_it_is_unpacked():
    context = StaticContext(limits=Limits(max_file_bytes=1_000))
    assert "CAUCE_MAX_FILE_BYTES" in refusal("zip", whole(archive({"a": bytes(600), "b": bytes(600)})), context=context)
    assert "10,000" in refusal("zip", whole(archive(dict.fromkeys(map(str, range(10_001)), ""))))


def test_gzip_both_ways():
    assert convert("gzip", whole(gzip.compress(b"a") + gzip.compress(b"b"), "x.csv.GZ")) == whole(
        b"ab", "x.csv", "text/csv"
    )
    packed = convert("gzip", whole(b"ab", "x.csv"), action="pack")
    assert (packed["filename"], gzip.decompress(bytes_of(packed))) == ("x.csv.gz", b"ab")


@pytest.mark.parametrize(
    ("kind", "content"),
    [("gzip", gzip.compress(b"abc")[:-3]), ("gzip", b"text"), ("zip", archive({"a": "b"})[:-9]), ("pdf", b"%PDF-1.4")],
    ids=["cut gzip", "no gzip", "cut zip", "cut pdf"],
)
def test_a_broken_file_is_named(kind, content):
    assert "report.bin is not a" in refusal(kind, whole(content, "report.bin"))


def test_json_lines():
    values = [{"n": 2**70, "text": "a\u2028b\n"}, [1], None]
    assert convert("jsonl", convert("jsonl", values, action="write")) == values
    assert convert("jsonl", whole('{"a": 1}\r\n\r\n2'.encode("utf-16"))) == [{"a": 1}, 2]
    assert "line 3" in refusal("jsonl", '1\n\n{"a":\n1}')


def test_the_text_of_a_pdf_that_libreoffice_wrote():
    found = convert("pdf", whole((Path(__file__).with_name("samples") / "letter.pdf").read_bytes()))
    pages = ["Invoice 1042\nJosé owes 12,50 € for the first office.", "Second page."]
    assert found == {"text": "\n\n".join(pages), "pages": pages}


def test_a_missing_library_is_named_at_deploy_time(monkeypatch):
    monkeypatch.setattr(PdfConfig, "needs", {"not_installed": "pdf"})
    [(path, message)] = problems(alone(node("pdf")))
    assert path == "modules.n.config" and "not_installed" in message and "cauce[pdf]" in message


def test_no_library_is_imported_until_it_is_used():
    libraries = [
        "python_calamine",
        "xlsxwriter",
        "lxml",
        "selectolax",
        "feedparser",
        "markdown_it",
        "pypdfium2",
        "obstore",
    ]
    code = "import sys, cauce.engine.main, cauce.journal.main, cauce.workflow.registry as r; r.installed_modules()"
    imported = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"], text=True).split()
    assert set(libraries).isdisjoint(imported)
