"""Approvals, `approvalUrl` links and forms, as a person with a plain browser meets them."""

import base64
import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest

from tests.support.definitions import chain, definition, node, unique
from tests.support.local import wait_for
from tests.support.mock_api import reply

SCRIPT = "<script>alert(1)</script>"
LARGE = bytes(2**21)
REASON = {"properties": {"limit": {"type": "integer", "minimum": 1}, "why": {"type": "string"}}, "required": ["limit"]}


@pytest.fixture
def api(api):
    api.route("/mail")
    return api


def start(cluster, workflow, input=None):
    name = workflow if isinstance(workflow, str) else cluster.deploy(workflow | {"name": unique("w")})
    return cluster.http.post(f"/api/v1/workflows/{name}/runs", json={"input": input or {}}).json()["workflowId"]


def asking(api=None, **config):
    nodes = {"ask": node("approval", title="Refund {{amount}}?", approvedPath="yes", rejectedPath="no", **config)}
    nodes |= {name: node("transform", output=[name, "{{_input}}"]) for name in ("yes", "no", "late")}
    if api:
        nodes["ask"]["config"]["notifyPath"] = "mail"
        nodes["mail"] = node("http", method="POST", url=api.url + "/mail", body="{{_input}}", retries=0)
    return definition(nodes)


def inbox(cluster, run):
    return cluster.http.get("/api/v1/approvals", params={"workflowId": run}).json()["approvals"]


def address_of(cluster, run):
    return f"/api/v1/approvals/{wait_for(lambda: inbox(cluster, run))[0]['id']}"


def mails(api, count=1):
    wait_for(lambda: len(api.requests) >= count)
    return [request.json() for request in api.requests]


def text_of(response):
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", response.text, flags=re.S)).split())


def test_of_many_answers_at_once_one_counts(cluster):
    run = start(cluster, asking(), {"amount": 30})
    address = address_of(cluster, run)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: cluster.http.post(address, json={"approved": n % 2 == 0}), range(8)))
    (taken,) = [answer.json() for answer in answers if answer.status_code != 409]
    path, output = cluster.wait_for_run(run)["output"]
    assert (path, output["approved"]) == (("yes", True) if taken["status"] == "approved" else ("no", False))
    assert (output["by"], output["input"], output["fields"]) == ("dev", {"amount": 30}, {})
    wait_for(lambda: not inbox(cluster, run))


def test_fields_are_checked_and_are_required_only_for_a_yes(cluster):
    address = address_of(cluster, start(cluster, asking(fields=REASON), {"amount": 1}))
    tries = [
        {"approved": True},
        {"approved": False, "fields": {"limit": 0}},
        {"approved": False, "fields": {"why": "x"}},
    ]
    assert [cluster.http.post(address, json=each).status_code for each in tries] == [422, 422, 200]


def test_the_page_shows_what_is_asked_and_records_whose_link_it_was(cluster, api):
    receipt = {"filename": "é.html", "contentType": "text/html", "base64": base64.b64encode(b"<p>hi").decode()}
    details = {"orderId": "{{note}}", "lines": [{"sku": "A", "n": 2}], "receipt": receipt}
    workflow = asking(api, details=details, fields=REASON, to=["ana@example.com", "ben@example.com"])
    run = start(cluster, workflow, {"amount": 9000, "note": SCRIPT})
    links = {mail["to"]: mail["url"] for mail in mails(api, 2)}
    page = cluster.http.get(link := links["ben@example.com"])
    assert SCRIPT not in page.text and f"Order id {SCRIPT} Lines Sku N A 2" in text_of(page)
    assert "Refund 9000?" in text_of(page)
    file = cluster.http.get(link, params={"file": 0})
    assert (file.content, file.headers["content-disposition"]) == (b"<p>hi", "attachment; filename*=UTF-8''%C3%A9.html")
    wrong = cluster.http.post(link, data={"_decision": "approve", "limit": "", "why": "kept"})
    assert wrong.status_code == 422 and "Limit: Fill this in." in text_of(wrong) and 'value="kept"' in wrong.text
    assert cluster.http.post(link, data={"_decision": "approve", "limit": " 5 "}).status_code == 200
    output = cluster.wait_for_run(run)["output"][1]
    assert (output["by"], output["fields"]) == ("ben@example.com", {"limit": 5})
    assert "approved by ben@example.com" in text_of(cluster.http.get(links["ana@example.com"]))


def test_reminders_come_until_the_time_runs_out(cluster, api):
    workflow = asking(api, remindEvery="1s", reminders=2, timeout="4s", timeoutPath="late")
    output = cluster.wait_for_run(start(cluster, workflow, {"amount": 1}))["output"]
    assert (output[0], output[1]["approved"], output[1]["by"]) == ("late", False, None)
    assert [mail["reminder"] for mail in mails(api)] == list(range(len(api.requests))) and len(api.requests) <= 3
    late = cluster.http.post(mails(api)[0]["url"], data={"_decision": "approve", "_by": "Ana"})
    assert late.status_code == 409 and "ran out" in text_of(late)


def test_a_link_outlasts_a_failure_and_not_a_cancellation(cluster, api):
    api.route("/mail", reply(status=500), reply())
    run = start(cluster, asking(api), {"amount": 1})
    assert cluster.wait_for_run(run)["status"] == "error"
    link = mails(api)[0]["url"]
    assert "has stopped" in text_of(cluster.http.get(link)) and not inbox(cluster, run)
    cluster.http.post(f"/api/v1/runs/{run}/retry").raise_for_status()
    assert mails(api, 2)[1]["url"] == link and "Your name" in text_of(cluster.http.get(link))
    cluster.http.post(f"/api/v1/runs/{run}/cancel").raise_for_status()
    assert "withdrawn" in text_of(cluster.http.post(link, data={"_decision": "approve", "_by": "Ana"}))


def test_a_token_that_only_reads_sees_no_link(cluster, api):
    run = start(cluster, asking(api), {"amount": 1})
    token = mails(api)[0]["url"].rpartition("/")[2]
    reader = cluster.http.post("/api/v1/tokens", json={"name": "r", "scopes": ["read"]}).json()["token"]
    headers = {"Host": "cauce.example", "Authorization": f"Bearer {reader}"}
    assert token in cluster.http.get(f"/api/v1/runs/{run}").text
    for path in (f"/api/v1/runs/{run}", f"/api/v1/runs/{run}/steps"):
        seen = cluster.http.get(path, headers=headers).text
        assert token not in seen and "/approvals/***" in seen
    assert cluster.http.post(address_of(cluster, run), json={"approved": True}, headers=headers).status_code == 403


def test_a_loop_lists_its_approvals_in_order_and_no_notice_becomes_a_result(cluster):
    nodes = {
        "each": node("iterator", "ask", items="{{items}}", concurrency=12),
        "ask": node("approval", title="{{_input}}", notifyPath="slow", approvedPath="yes"),
        "slow": node("wait", "sent", message="sent", key="{{_run.id}}"),
        "sent": node("transform", output="a notice"),
        "yes": node("transform", output="decided"),
    }
    run = start(cluster, definition(nodes), {"items": list(range(12))})
    asked = wait_for(lambda: len(found := inbox(cluster, run)) == 12 and found)
    assert [each["title"] for each in asked] == list(map(str, range(12)))
    assert {"workflow": asked[0]["workflow"], "count": 12} in cluster.http.get("/api/v1/inbox").json()["workflows"]
    for each in asked:
        cluster.http.post(f"/api/v1/approvals/{each['id']}", json={"approved": True}).raise_for_status()
    for _ in asked:
        cluster.http.post("/api/v1/messages", json={"message": "sent", "key": run}).raise_for_status()
    assert cluster.wait_for_run(run)["output"] == "decided"


def test_a_link_gives_the_stored_files_of_its_details_and_takes_large_ones(cluster, api):
    shown, hidden = (cluster.http.post(f"/api/v1/files?filename={name}", content=name).json() for name in "ab")
    workflow = asking(api, details="{{shown}}", fields={"properties": {"proof": {"format": "file"}}})
    run = start(cluster, workflow, {"amount": 1, "shown": shown | {"filename": "renamed.html"}, "hidden": hidden})
    link = mails(api)[0]["url"]
    file = cluster.http.get(link, params={"file": 0})
    assert (file.content, file.headers["content-disposition"]) == (b"a", "attachment; filename*=UTF-8''renamed.html")
    assert [cluster.http.get(link, params={"file": each}).status_code for each in (1, hidden["id"])] == [404, 404]
    cluster.http.post(link, data={"_decision": "approve", "_by": "Ana"}, files={"proof": ("p.bin", LARGE)})
    proof = cluster.wait_for_run(run)["output"][1]["fields"]["proof"]
    assert cluster.http.get(f"/api/v1/files/{proof['id']}").content == LARGE
    assert cluster.http.get(link, params={"file": 0}).status_code == 409


def test_a_link_gives_a_whole_dataset_but_not_the_rest_of_a_batch(cluster, api):
    rows = cluster.wait_for_run(start(cluster, chain(node("csv", input="a\n1\n2", stream=True))))["output"]
    start(cluster, asking(api, details=[rows, rows | {"offset": 1, "count": 1}]), {"amount": 1})
    link = mails(api)[0]["url"]
    assert "2 rows.jsonl 1 row " in text_of(cluster.http.get(link))
    assert cluster.http.get(link, params={"file": 0}).content == b'{"a":"1"}\n{"a":"2"}\n'
    assert cluster.http.get(link, params={"file": 1}).status_code == 404


def with_choice(api, pause="0s"):
    link = '{{approvalUrl("A1", "yes", "Refund " + steps.start.amount + "?")}}'
    mail = node("http", method="POST", url=api.url + "/mail", body={"url": link})
    wait = node("wait", message="approval", key="A1")
    return {
        "name": unique("w"),
        "start": "start",
        "modules": {
            "start": node("start", "mail"),
            "mail": mail | {"config": mail["config"] | {"nextModule": "pause"}},
            "pause": node("wait", "wait", message="go", key="{{_run.id}}", timeout=pause or "1h", timeoutPath="wait"),
            "wait": wait,
        },
    }


def test_a_choice_belongs_to_the_run_that_asked(cluster, api):
    name = cluster.deploy(with_choice(api, "1ms"))
    small = start(cluster, name, {"amount": 10})
    stale = mails(api)[0]["url"]
    assert "Refund 10?" in text_of(cluster.http.get(stale))
    cluster.http.post(f"/api/v1/runs/{small}/cancel").raise_for_status()
    for count in (2, 3):
        run = start(cluster, name, {"amount": 9000})
        link = mails(api, count)[-1]["url"]
        assert [cluster.http.post(each).status_code for each in (stale, link, link)] == [409, 200, 409]
        assert cluster.wait_for_run(run)["output"] == {"choice": "yes"}


def test_a_choice_may_come_early_and_may_be_asked_for_again(cluster, api):
    workflow = with_choice(api, None)
    workflow["modules"]["wait"]["config"]["nextModule"] = "mail"
    run = start(cluster, workflow, {"amount": 1})
    first = mails(api)[0]["url"]
    assert [cluster.http.post(first).status_code for _ in range(2)] == [200, 409]
    cluster.http.post("/api/v1/messages", json={"message": "go", "key": run}).raise_for_status()
    second = mails(api, 2)[1]["url"]
    assert [cluster.http.post(each).status_code for each in (first, second)] == [409, 200]


ORDER = {
    "type": "object",
    "required": ["qty", "email"],
    "properties": {
        "qty": {"type": "integer", "minimum": 1, "title": "How many"},
        "email": {"type": "string", "format": "email"},
        "size": {"enum": [1, "large"]},
        "extras": {"type": "array", "items": {"enum": ["a", "b"]}},
        "gift": {"type": "boolean"},
        "note": {"type": "string", "maxLength": 500},
        "address": {"properties": {"zip": {"type": "string"}, "city": {}}, "required": ["zip"]},
        "sheet": {"type": "object", "format": "file"},
    },
}
FILLED = {"qty": "3", "email": " a@example.com ", "_submission": "s1"}


def form(cluster, *nodes, **trigger):
    triggers = {"signup": {"type": "form", "auth": "none", "title": SCRIPT} | trigger}
    return "/forms/" + cluster.deploy(chain(*nodes, inputSchema=ORDER, triggers=triggers))


def runs_of(cluster, address):
    return cluster.http.get("/api/v1/runs", params={"workflow": address.rpartition("/")[2]}).json()["runs"]


def test_a_form_gives_typed_input_and_a_double_submit_starts_one_run(cluster):
    address = form(cluster)
    assert SCRIPT not in cluster.http.get(address).text
    data = FILLED | {"size": "1", "extras": ["b"], "note": "a\r\n" + SCRIPT, "address.zip": "007", "other": "x"}
    pages = [cluster.http.post(address, data=data, files={"sheet": ("s.csv", b"a,b", "text/csv")}) for _ in range(2)]
    assert pages[0].text == pages[1].text and SCRIPT in text_of(pages[0]) and SCRIPT not in pages[0].text
    (run,) = wait_for(lambda: runs_of(cluster, address))
    assert run["trigger"] == "signup"
    input = cluster.wait_for_run(run["workflowId"])["input"]
    assert input.pop("sheet")["filename"] == "s.csv"
    expected = {"qty": 3, "email": "a@example.com", "size": 1, "extras": ["b"], "gift": False, "note": "a\n" + SCRIPT}
    assert input == expected | {"address": {"zip": "007"}}


def test_a_large_upload_is_stored_counts_once_and_is_limited(cluster):
    address = form(cluster, node("respond", body="{{sheet}}"), wait="60s", rateLimit={"limit": 3, "per": "1h"})
    contents = [LARGE + b"a", LARGE + b"a", LARGE + b"b", LARGE + b"c"]
    pages = [cluster.http.post(address, data=FILLED, files={"sheet": ("s.bin", each)}) for each in contents]
    assert [page.content for page in pages[:3]] == contents[:3] and pages[3].status_code == 429
    first, again, changed = (page.headers["cauce-run-id"] for page in pages[:3])
    assert first == again != changed


def test_errors_stand_beside_their_fields_and_what_was_typed_is_kept(cluster):
    page = cluster.http.post(
        form(cluster), data={"qty": "1,5", "email": "nobody", "address.city": '"Here', "gift": "on"}
    )
    assert page.status_code == 422 and 'value="&#34;Here"' in page.text and " checked" in page.text
    errors = [unescape(each) for each in re.findall(r'<p class="error">(.*?)</p>', page.text)]
    assert [each.partition(",")[0] for each in errors] == [
        "Enter a whole number",
        "Enter an email address",
        "Fill this in.",
    ]


def test_a_public_form_is_limited_and_a_refused_visitor_keeps_their_text(cluster):
    address = form(cluster, rateLimit={"limit": 2, "per": "1h"})
    pages = [cluster.http.post(address, data=FILLED | {"note": f"n{n}"}) for n in range(3)]
    assert [page.status_code for page in pages] == [200, 200, 429] and "n2" in pages[2].text


@pytest.mark.parametrize(
    ("last", "status", "text"),
    [
        (node("fail", message="a secret cause"), 500, "could not be carried out"),
        (node("delay", duration="1h"), 202, "Received"),
        (node("respond", status=303, headers={"Location": "https://example.com/"}), 303, ""),
        (node("respond", body="Thanks, {{email}}"), 200, "Thanks, a@example.com"),
    ],
)
def test_the_result_is_the_runs_answer(cluster, last, status, text):
    page = cluster.http.post(form(cluster, last, wait="2s" if status == 202 else "60s"), data=FILLED)
    assert (page.status_code, text in text_of(page), "secret" in page.text) == (status, True, False)


def test_a_form_may_ask_for_a_password(cluster):
    key = unique("key")
    cluster.http.put(f"/api/v1/credentials/{key}", json={"type": "basic", "username": "u", "password": "p"})
    address = form(cluster, auth="basic", credential=key)
    assert [cluster.http.get(address, auth=auth).status_code for auth in (None, ("u", "x"), ("u", "p"))] == [
        401,
        401,
        200,
    ]
    foreign = cluster.http.post(address, data=FILLED, auth=("u", "p"), headers={"Sec-Fetch-Site": "cross-site"})
    assert foreign.status_code == 403
