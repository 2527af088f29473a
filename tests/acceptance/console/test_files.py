"""Files and datasets on a run's page."""

import struct
import zlib

from playwright.sync_api import expect

from tests.support.console import button, chain, start
from tests.support.files import upload, whole
from tests.support.local import wait_for

CSV = b"n,note\n" + b"".join(b"%d,<b>row</b>\n" % n for n in range(1, 121))


def png():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    head = chunk(b"IHDR", struct.pack(">2I5B", 2, 1, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(b"\0" + b"\xff\0\0" * 2)) + chunk(b"IEND", b"")


def saved(page, name):
    with page.expect_download() as download:
        button(page, f"Download {name}").first.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_files_and_datasets_are_previewed_and_downloaded(page, cluster, name):
    cluster.deploy(chain(name, ("read", "csv", {"input": "{{file}}", "stream": True})))
    evil = b"<svg xmlns='http://www.w3.org/2000/svg' onload='reportError(new Error(1))'/>"
    data = {
        "file": upload(cluster.http, CSV, "orders.csv", "text/csv"),
        "more": [whole(png(), "dot.png", "image/png"), upload(cluster.http, evil, "a.svg", "image/svg+xml")],
    }
    page.goto(f"/runs/{start(cluster, name, data, wait=True)}")
    dialog = page.get_by_role("dialog")

    button(page, "Preview Dataset").click()
    expect(dialog).to_contain_text("Rows 1 to 50 of 120")
    for shown in ("Rows 51 to 100", "Rows 101 to 120"):
        button(dialog, "Later rows").click()
        expect(dialog).to_contain_text(shown)
    expect(dialog.get_by_role("row").last).to_have_text("120120<b>row</b>")
    button(dialog, "Close").click()

    button(page, "Preview a.svg").click()
    expect(dialog.get_by_role("region", name="Content")).to_have_text(evil.decode())
    button(dialog, "Close").click()
    button(page, "Preview dot.png").click()
    pixel = "canvas => [...canvas.getContext('2d').getImageData(1, 0, 1, 1).data]"
    assert dialog.get_by_role("img", name="dot.png").evaluate(pixel) == [255, 0, 0, 255]
    button(dialog, "Close").click()

    assert (saved(page, "orders.csv"), saved(page, "dot.png")) == (("orders.csv", CSV), ("dot.png", png()))
    assert saved(page, "Dataset")[1].splitlines()[-1] == b'{"n":"120","note":"<b>row</b>"}'


def test_a_run_is_started_with_a_file(page, cluster, name):
    cluster.deploy(chain(name, ("read", "csv", {"input": "{{file}}"})))
    page.goto(f"/workflows/{name}")
    button(page, "Run").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Add a file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"n\n7"})
    expect(dialog).to_contain_text("cauce-file-")
    button(dialog, "Run").click()
    [run] = wait_for(lambda: cluster.http.get("/api/v1/runs", params={"workflow": name}).json()["runs"])
    assert cluster.wait_for_run(run["workflowId"])["output"] == [{"n": "7"}]
