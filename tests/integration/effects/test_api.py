"""The shipped connectors, against a server that answers as their APIs do."""

import base64
import json
from email import message_from_bytes, policy
from functools import partial
from urllib.parse import unquote

import pytest

from tests.support.files import content_of
from tests.support.mock_api import reply

FILE = {"filename": "año.pdf", "contentType": "application/pdf", "base64": base64.b64encode(b"%PDF\r\n\xff").decode()}
SHEET = {"spreadsheetId": "s", "sheet": "Ana's Q1"}
CELLS = "/spreadsheets/s/values/%27Ana%27%27s%20Q1%27"


@pytest.fixture
def call(nodes, api):
    credential = nodes.credential("c", type="bearer", token="made-up-token", baseUrl=api.url)

    def send(name, data=None, outcome=nodes.output, **config):
        connector, operation = name.split(".")
        return outcome("api", data, connector=connector, operation=operation, **{"credential": credential} | config)

    return send


async def test_rows_are_objects_by_header(call, api):
    api.route(
        CELLS, reply({"values": [["Title"], ["name ", "", "name", "_row"], ["Ana", 1], [], [0, "", "", "", True]]})
    )
    empty = {"name": "", "B": "", "name_2": "", "_row_2": "", "E": ""}
    rows = [empty | {"name": "Ana", "B": 1, "_row": 3}, empty | {"name": 0, "E": True, "_row": 5}]
    assert await call("sheets.getRows", params=SHEET | {"headerRow": 2}) == rows
    assert await call("sheets.getRows", params=SHEET | {"headerRow": 2, "afterRow": 3}) == rows[1:]
    assert await call("sheets.getRows", params=SHEET | {"headerRow": 9}) == []
    assert api.requests[0].headers["Authorization"] == "Bearer made-up-token"


async def test_rows_are_not_looked_for_in_what_is_not_json(call, nodes, api):
    api.route(CELLS, reply(b'{"values": [', headers={"Content-Type": "application/json"}))
    error = await call("sheets.getRows", params=SHEET, outcome=nodes.failure)
    assert (error.type, error.retryable) == ("HTTP_ERROR", True)
    assert error.message.endswith("in place of JSON")


async def test_an_answer_is_read_before_it_is_stored(call, nodes, api):
    api.route(CELLS, reply({"values": [["a"], [1]]}))
    rows = await call("sheets.getRows", params=SHEET, stream=True)
    assert await content_of(nodes.files, {"id": rows["dataset"]}) == b'{"a":1,"_row":2}\n'
    api.route("/chat.postMessage", reply({"ok": False, "error": "not_in_channel"}), reply(b"<html>"), reply())
    post = partial(call, "slack.postMessage", body={"channel": "c", "text": "t"}, stream=True)
    assert (await post(outcome=nodes.failure)).message.endswith("not_in_channel")
    accepted = await post(outcome=nodes.failure)
    assert accepted.message.endswith("in place of JSON")
    assert (accepted.retryable, accepted.details["status"]) == (False, 200)
    assert await content_of(nodes.files, await post()) == b'{"ok":true}'


async def test_rows_are_written_under_their_headers_and_never_as_formulas(call, api):
    api.route(CELLS + "%211%3A1", reply({"values": [["id", "note", "tags"]]}))
    api.route(CELLS + "%21A1:append", reply({"updates": {"updatedRange": "A2:C3"}}))
    api.route(CELLS + "%21A4")
    rows = [{"note": "=1+1", "id": 10**17 + 1}, {"tags": ["a"], "note": None, "_row": 9}]
    assert await call("sheets.appendRows", rows, params=SHEET, body="{{_input}}") == {
        "updatedRange": "A2:C3",
        "updatedRows": 2,
    }
    await call("sheets.updateRow", params=SHEET | {"row": 4}, body={"note": "+1", "tags": None})
    appended, updated = api.requests[1], api.requests[3]
    assert appended.json() == {"values": [["100000000000000001", "=1+1", ""], ["", "", '["a"]']]}
    assert (updated.method, updated.json()) == ("PUT", {"values": [[None, "+1", ""]]})
    assert appended.query["valueInputOption"] == updated.query["valueInputOption"] == ["RAW"]


async def test_an_empty_sheet_gets_a_header_and_any_other_keeps_its_own(call, nodes, api):
    api.route(CELLS + "%211%3A1", reply({}), reply({"values": [["name"]]}))
    api.route(CELLS + "%21A1:append", reply({}))
    await call("sheets.appendRows", params=SHEET, body={"name": "Ana"})
    assert api.requests[1].json() == {"values": [["name"], ["Ana"]]}
    error = await call("sheets.appendRows", outcome=nodes.failure, params=SHEET, body={"Name": "Bo"})
    assert error.message.endswith('did you mean "name"?') and error.refused and len(api.requests) == 3


async def test_a_mail_is_sent_and_read_back(call, api):
    api.route("/messages/send", reply({"id": "m"}))
    mail = {
        "to": "{{name}} <{{email}}>",
        "bcc": ["boss@example.test"],
        "subject": "Año {{n}}",
        "body": "Hi {{name}}",
        "html": "<p>{{name}}</p>",
        "attachments": FILE,
        "threadId": "t",
        "inReplyTo": "<a@b>",
    }
    await call("gmail.sendMail", {"name": "Ruiz, <Ana>", "email": "ana@example.test", "n": 1}, body=mail)
    sent = api.requests[0].json()
    message = message_from_bytes(base64.urlsafe_b64decode(sent["raw"]), policy=policy.default)
    assert [(each.display_name, each.addr_spec) for each in message["To"].addresses] == [
        ("Ruiz, <Ana>", "ana@example.test")
    ]
    assert (message["From"], message["Bcc"], message["References"], sent["threadId"]) == (
        None,
        "boss@example.test",
        "<a@b>",
        "t",
    )
    api.route("/messages/m", reply({"id": "m", "raw": sent["raw"].rstrip("=")}))
    read = await call("gmail.getMessage", params={"id": "m"})
    assert (read["subject"], read["body"], read["attachments"]) == ("Año 1", "Hi Ruiz, <Ana>\r\n", [FILE])
    assert read["html"].strip() == "<p>Ruiz, &lt;Ana&gt;</p>"


async def test_a_malformed_mail_is_still_read(call, api):
    raw = b"From: a@@b <\r\nSubject: a\xc3\xb1o\r\n \xff\r\nDate: soon\r\n"
    raw += b"Content-Type: text/plain; charset=latin1\r\n\r\n\x80"
    api.route("/messages/m", reply({"raw": base64.urlsafe_b64encode(raw).decode()}))
    read = await call("gmail.getMessage", params={"id": "m"})
    assert (read["from"], read["subject"], read["date"], read["body"]) == ("a@@b <", "año \ufffd", "soon", "€")


@pytest.mark.parametrize(
    "mail", [{"subject": "a\nBcc: x@y.test"}, {"inReplyTo": "a>\nBcc: <x@y.test"}, {"to": []}, {"text": "a"}]
)
async def test_a_mail_that_is_wrong_is_not_sent(call, nodes, api, mail):
    error = await call("gmail.sendMail", {"to": "a@example.test"} | mail, nodes.failure, body="{{_input}}")
    assert (error.type, error.refused, api.requests) == ("TEMPLATE_ERROR", True, [])


async def test_stored_files_and_datasets_go_as_their_content(call, nodes, api):
    async with nodes.files.new_file() as writer:
        await writer.write(b'{"name":"Ana"}\n')
        await writer.seal("rows.jsonl", "text/plain")
    stored = {"id": writer.id, "filename": "rows.jsonl"}
    for path in ("/upload/drive/v3/files", "/drafts", CELLS + "%211%3A1", CELLS + "%21A1:append"):
        api.route(path)
    await call("drive.uploadFile", body={"file": stored})
    await call("gmail.createDraft", body={"attachments": stored})
    upload, draft = api.requests
    mail = message_from_bytes(base64.urlsafe_b64decode(draft.json()["message"]["raw"]), policy=policy.default)
    assert next(mail.iter_attachments()).get_content() == b'{"name":"Ana"}\n'
    assert b'\r\n\r\n{"name":"Ana"}\n\r\n--' in upload.body
    async with nodes.files.new_dataset() as writer:
        await writer.write(b'{"name":"Ana"}\n')
        await writer.seal()
    await call("sheets.appendRows", {"dataset": writer.id, "count": 1}, params=SHEET, body="{{_input}}")
    assert api.requests[-1].json() == {"values": [["name"], ["Ana"]]}


async def test_an_upload_is_one_request_of_two_parts(call, api):
    api.route("/upload/drive/v3/files")
    await call("drive.uploadFile", body={"file": FILE, "parents": ["f"]})
    [request] = api.requests
    whole = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body)
    metadata, content = (part.get_payload(decode=True) for part in whole.get_payload())
    assert (json.loads(metadata), content) == ({"name": "año.pdf", "parents": ["f"]}, b"%PDF\r\n\xff")
    assert (whole.get_content_type(), request.query["uploadType"]) == ("multipart/related", ["multipart"])


@pytest.mark.parametrize(
    ("name", "path", "params", "key"),
    [
        ("drive.listFiles", "/drive/v3/files", {}, "q"),
        ("airtable.listRecords", "/b/t", {"baseId": "b", "table": "t"}, "filterByFormula"),
    ],
)
async def test_a_value_stays_text_in_a_search(call, api, name, path, params, key):
    api.route(path)
    for written in ("name = '{{v}}'", "{{v}}"):
        await call(name, {"v": "x\\' or 'a"}, params=params | {key: written})
    assert [each.query[key] for each in api.requests] == [["name = 'x\\\\\\' or \\'a'"], ["x\\' or 'a"]]


async def test_a_value_mentions_nobody_in_slack(call, api):
    api.route("/chat.postMessage")
    blocks = [{"text": {"type": "mrkdwn", "text": "{{v}}"}}, {"text": {"type": "plain_text", "text": "{{v}}"}}]
    await call(
        "slack.postMessage", {"v": "<!here>"}, body={"channel": "C", "text": "<@U1> {{v}} {{raw(v)}}", "blocks": blocks}
    )
    sent = api.requests[0].json()
    assert sent["text"] == "<@U1> &lt;!here&gt; <!here>"
    assert [block["text"]["text"] for block in sent["blocks"]] == ["&lt;!here&gt;", "<!here>"]


@pytest.mark.parametrize(
    ("code", "retryable", "refused"),
    [("not_in_channel", False, True), ("ratelimited", True, True), ("fatal_error", True, False)],
)
async def test_slack_fails_with_a_200(call, nodes, api, code, retryable, refused):
    api.route("/users.list", reply({"ok": False, "error": code}, headers={"Set-Cookie": "a=b"}))
    error = await call("slack.listUsers", outcome=nodes.failure)
    assert (error.type, error.retryable, error.refused) == ("HTTP_ERROR", retryable, refused)
    assert error.message.endswith(f"failed: {code}") and error.details["body"]["error"] == code
    assert "set-cookie" not in error.details["headers"]


async def test_google_tells_of_a_rate_limit_with_a_403(call, nodes, api):
    answers = [
        {"error": {"message": "No.", "errors": [{"reason": each}]}} for each in ("rateLimitExceeded", "forbidden")
    ]
    api.route("/labels", *(reply(answer, 403) for answer in answers))
    errors = [await call("gmail.listLabels", outcome=nodes.failure) for _ in answers]
    assert [(error.message[-8:], error.retryable) for error in errors] == [("403: No.", True), ("403: No.", False)]


@pytest.mark.parametrize(
    ("mode", "text"), [(None, "*<a_b.>*"), ("HTML", "*&lt;a_b.&gt;*"), ("MarkdownV2", r"*<a\_b\.\>*")]
)
async def test_telegram_escapes_for_its_mode_and_keeps_its_token_out_of_errors(call, nodes, api, mode, text):
    bot = nodes.credential("bot", type="url", url=f"{api.url}/bot123:made-up-token")
    refusal = {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 7}}
    api.route("/bot123:made-up-token/sendMessage", reply(refusal, 429))
    message = {"chat_id": 1, "text": "*{{v}}*", "parse_mode": mode}
    error = await call("telegram.sendMessage", {"v": "<a_b.>"}, nodes.failure, credential=bot, body=message)
    assert api.requests[0].json()["text"] == text
    assert (error.retryable, error.retry_after_ms) == (True, 7_000)
    assert "made-up-token" not in unquote(error.message) and error.message.endswith("Too Many Requests")


async def test_a_notion_page_has_plain_values(call, api):
    properties = {
        "Name": {"type": "title", "title": [{"plain_text": "A"}, {"plain_text": "na"}]},
        "State": {"type": "select", "select": None},
        "Tags": {"type": "multi_select", "multi_select": [{"name": "vip"}]},
        "Due": {"type": "date", "date": {"start": "2026-05-11", "end": None}},
        "Total": {"type": "formula", "formula": {"type": "number", "number": 3}},
    }
    api.route("/databases/d/query", reply({"results": [{"object": "page", "properties": properties}]}))
    output = await call("notion.queryDatabase", params={"databaseId": "d"}, fullResponse=True)
    assert output["body"]["results"][0]["values"] == {
        "Name": "Ana",
        "State": None,
        "Tags": ["vip"],
        "Due": "2026-05-11",
        "Total": 3,
    }
    assert (output["status"], api.requests[0].headers["Notion-Version"]) == (200, "2022-06-28")
