import base64
import json

import pytest

from tests.support.effects import open_nodes, result_of
from tests.support.local import free_port
from tests.support.mailbox import Mailbox

ANN = "ann@example.test"


@pytest.fixture
def mailbox(nodes):
    with Mailbox() as server:
        nodes.credential("smtp", **server.credential)
        yield server


async def test_the_body_is_the_input_which_is_passed_on(nodes, mailbox):
    data = {"id": 2**53 + 1, "name": "ñ"}
    await nodes.output("sendmail", data, to=ANN, subject="Año {{id}}\n")
    (message,) = mailbox.messages
    assert (message["From"], message["To"], message["Subject"]) == ("cauce@example.test", ANN, "Año 9007199254740993")
    assert json.loads(message.get_content()) == data
    assert result_of("sendmail", data, to=ANN)["data"] is data


async def test_a_full_mail(nodes, mailbox):
    file = {"filename": "año.csv", "contentType": "text/csv; charset=utf-8", "base64": "w7E="}
    await nodes.output(
        "sendmail",
        {"name": "<b>", "file": file, "copies": ["cy@example.test", ANN]},
        to=f'"Núñez, Ann" <{ANN}>, bo@año.test,',
        cc="{{copies}}",
        bcc="hidden@example.test",
        replyTo="help@example.test",
        body="Hi {{name}}",
        html="<p>Hi {{name}}</p>",
        attachments="{{file}}",
        **{"from": "Shop <shop@example.test>"},
    )
    (message,), (envelope,) = mailbox.messages, mailbox.envelopes
    assert envelope.mail_from == "shop@example.test"
    assert envelope.rcpt_tos == [ANN, "bo@xn--ao-zja.test", "cy@example.test", "hidden@example.test"]
    assert b"hidden" not in envelope.content
    assert (message["To"].addresses[0].display_name, message["Reply-To"]) == ("Núñez, Ann", "help@example.test")
    assert message.get_body(["plain"]).get_content().strip() == "Hi <b>"
    assert message.get_body(["html"]).get_content().strip() == "<p>Hi &lt;b&gt;</p>"
    assert [(each.get_filename(), each.get_content()) for each in message.iter_attachments()] == [("año.csv", "ñ")]


@pytest.mark.parametrize("to", ["{{name}} <{{email}}>", '"{{name}}" <{{email}}>', ["{{name}}<ann@{{domain}}>"]])
@pytest.mark.parametrize("name", ["Ann", "Núñez, Ann", "bo@example.test, Ann", 'A "B" \\ <bo@example.test>, (C', ""])
async def test_a_name_adds_no_recipient(nodes, mailbox, to, name):
    await nodes.output("sendmail", {"name": name, "email": ANN, "domain": "example.test"}, to=to)
    assert mailbox.envelopes[0].rcpt_tos == [ANN]
    assert [address.display_name for address in mailbox.messages[0]["To"].addresses] == [name]


@pytest.mark.parametrize("to", ["<{{x}}>", "Ann <{{x}}>", "{{x}}@example.test"])
@pytest.mark.parametrize("value", ["bo@example.test, ann", f"bo@example.test>, <{ANN}"])
async def test_a_part_of_an_address_adds_no_recipient(nodes, mailbox, to, value):
    error = await nodes.failure("sendmail", {"x": value}, to=to)
    assert ("one mail address" in error.message, mailbox.messages) == (True, [])


@pytest.mark.parametrize("to", ["a@x.test, {{text}}", "a@x.test, {{list}}, {{null}}", "a@x.test{{raw(', ' + text)}}"])
async def test_a_value_between_commas_may_be_several_addresses(nodes, mailbox, to):
    await nodes.output("sendmail", {"text": "b@x.test, c@x.test", "list": ["b@x.test", "c@x.test"]}, to=to)
    assert mailbox.envelopes[0].rcpt_tos == ["a@x.test", "b@x.test", "c@x.test"]


async def test_the_message_id_follows_the_idempotency_key(nodes, mailbox):
    for key in ("a", "a", "b"):
        nodes.idempotency_key = key
        await nodes.output("sendmail", to=ANN)
    first, retry, other = (message["Message-ID"] for message in mailbox.messages)
    assert first == retry != other


@pytest.mark.parametrize("key", ["to", "cc", "from", "replyTo", "subject"])
@pytest.mark.parametrize("line_break", ["\r\n", "\n", "\u2028"])
async def test_a_line_break_in_a_header_is_refused(nodes, mailbox, key, line_break):
    error = await nodes.failure("sendmail", f"{ANN}{line_break}X-Extra: 1", **{"to": ANN, key: "{{_input}}"})
    assert (error.type, mailbox.messages) == ("TEMPLATE_ERROR", [])


async def test_an_encoded_line_break_stays_text(nodes, mailbox):
    text = "=?utf-8?q?a=0D=0AX-Extra:_1?="
    await nodes.output("sendmail", to=ANN, subject=text, attachments={"filename": text, "base64": ""})
    (message,) = mailbox.messages
    assert not any("X-Extra" in part for part in message.walk())
    assert message["Subject"] == text


@pytest.mark.parametrize("to", ["ann", "ann@", "@", "a@b c@d", "<", "a@b; c@d", 7, "", "=?utf-8?q?a=0Ab?= <a@b.test>"])
async def test_a_bad_address_is_final(nodes, mailbox, to):
    error = await nodes.failure("sendmail", {"to": to}, to="{{to}}")
    assert "to" in error.message
    assert (error.retryable, mailbox.messages) == (False, [])


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
@pytest.mark.parametrize("security", ["tls", "starttls", "none"])
async def test_security_modes_with_a_login(nodes, server_tls, trusted, security):
    with Mailbox(security, server_tls, ("ann", "hush-hush")) as mailbox:
        await nodes.output("sendmail", to=ANN, credential=nodes.credential("mail", **mailbox.credential))
        wrong = nodes.credential("wrong", **mailbox.credential | {"password": "mistaken"})
        error = await nodes.failure("sendmail", to=ANN, credential=wrong)
    assert (len(mailbox.messages), error.details, error.retryable) == (1, {"status": 535}, False)


@pytest.mark.parametrize("security", ["tls", "starttls"])
async def test_an_unknown_certificate_is_refused(nodes, server_tls, security):
    with Mailbox(security, server_tls) as mailbox:
        error = await nodes.failure("sendmail", to=ANN, credential=nodes.credential("mail", **mailbox.credential))
    assert "certificate" in error.message
    assert (error.type, error.retryable, mailbox.messages) == ("MAIL_ERROR", False, [])


async def test_starttls_never_falls_back_to_plain_text(nodes, mailbox):
    nodes.credential("smtp", **mailbox.credential | {"security": "starttls"})
    assert "STARTTLS" in (await nodes.failure("sendmail", to=ANN)).message
    assert mailbox.messages == []


async def test_refusals(nodes, mailbox):
    mailbox.refusals = {"busy@example.test": "451 later", "gone@example.test": "550 no such user"}
    assert (await nodes.failure("sendmail", to="busy@example.test")).retryable
    assert not (await nodes.failure("sendmail", to="gone@example.test")).retryable
    partly = await nodes.failure("sendmail", to=[ANN, "busy@example.test"])
    assert partly.details == {"refused": {"busy@example.test": "451 later"}, "accepted": [ANN]}
    assert (partly.retryable, len(mailbox.messages)) == (False, 1)
    nodes.credential("smtp", **mailbox.credential | {"port": free_port()})
    assert (await nodes.failure("sendmail", to=ANN)).retryable


@pytest.mark.parametrize("answer", ["452 Too many", "552 Too many", "451 4.5.3 Too many"])
async def test_recipients_past_the_server_s_limit_get_another_transaction(nodes, mailbox, answer):
    mailbox.most_recipients, mailbox.too_many = 2, answer
    everyone = [f"r{n}@example.test" for n in range(5)]
    await nodes.output("sendmail", bcc=everyone)
    assert [each.rcpt_tos for each in mailbox.envelopes] == [everyone[:2], everyone[2:4], everyone[4:]]
    assert len({each.content for each in mailbox.envelopes}) == 1


async def test_a_full_mailbox_does_not_hold_up_the_rest(nodes, mailbox):
    mailbox.refusals = {"full@example.test": "452 4.2.2 over quota"}
    error = await nodes.failure("sendmail", to=[ANN, "full@example.test", "bo@example.test"])
    assert error.details == {"refused": mailbox.refusals, "accepted": [ANN, "bo@example.test"]}


@pytest.mark.parametrize(
    ("endings", "retryable", "refused", "details"),
    [
        (["554 spam"], False, True, {"status": 554}),
        (["451 later"], True, True, {"status": 451}),
        ([None], True, False, None),
        (["250 OK", "451 later"], False, False, {"accepted": ["a@x.test"], "refused": ["b@x.test", "c@x.test"]}),
        (["250 OK", None], False, False, {"accepted": ["a@x.test"], "refused": ["c@x.test"], "unknown": ["b@x.test"]}),
    ],
)
async def test_a_failure_tells_who_may_have_the_mail(nodes, mailbox, endings, retryable, refused, details):
    mailbox.most_recipients, mailbox.endings = 1, list(endings)
    error = await nodes.failure("sendmail", to="a@x.test, b@x.test, c@x.test")
    found = error.details and {key: list(v) if key == "refused" else v for key, v in error.details.items()}
    assert (error.retryable, error.refused, found) == (retryable, refused, details)


@pytest.mark.parametrize(
    ("domain", "sent"),
    [
        ("Straße.example", "xn--strae-oqa.example"),
        ("βόλος.test", "xn--nxasmm1c.test"),
        ("例え。test", "xn--r8jz45g.test"),
    ],
)
async def test_a_domain_is_the_one_that_was_named(nodes, mailbox, domain, sent):
    await nodes.output("sendmail", to=f"ann@{domain}", **{"from": f"bo@{domain}"})
    assert (mailbox.envelopes[0].mail_from, mailbox.envelopes[0].rcpt_tos) == (f"bo@{sent}", [f"ann@{sent}"])
    assert mailbox.messages[0]["To"] == f"ann@{sent}"


async def test_an_address_beyond_ascii_needs_a_server_that_takes_it(nodes, mailbox):
    error = await nodes.failure("sendmail", to="josé@example.test")
    assert ("SMTPUTF8" in error.message, error.retryable, error.refused) == (True, False, True)
    mailbox.utf8 = True
    await nodes.output("sendmail", to="josé@example.test")
    assert mailbox.envelopes[0].rcpt_tos == ["josé@example.test"]
    assert "To: josé@example.test\r\n".encode() in mailbox.envelopes[0].content


async def test_attachments_keep_their_parameters_and_bodies_their_dots(nodes, mailbox):
    content, body = bytes(range(256)) * 400, ".\n..a\r.\r\n.b\n."
    file = {
        "filename": "año " * 30 + ".ics",
        "contentType": "text/calendar; Method=REQUEST; charset=utf-8; note=\"a; b\"; by*=utf-8''Jos%C3%A9; name=old",
        "base64": base64.b64encode(content).decode(),
    }
    await nodes.output("sendmail", to=ANN, body=body, attachments=file)
    (part,) = mailbox.messages[0].iter_attachments()
    assert part["Content-Type"].params == {"method": "REQUEST", "charset": "utf-8", "note": "a; b", "by": "José"}
    assert (part.get_filename(), part.get_payload(decode=True)) == (file["filename"], content)
    await nodes.output("sendmail", to=ANN, body=body)
    assert [each.get_body().get_content().splitlines() for each in mailbox.messages] == [body.splitlines()] * 2


async def test_the_catcher_stands_in_only_for_the_default_credential():
    with Mailbox() as catcher, Mailbox() as real:
        async with open_nodes(fallback_smtp=f"127.0.0.1:{catcher.port}") as nodes:
            await nodes.output("sendmail", to=ANN)
            assert "no credential" in (await nodes.failure("sendmail", to=ANN, credential="other")).message
            nodes.credential("smtp", **real.credential)
            await nodes.output("sendmail", to=ANN)
    assert len(catcher.messages) == len(real.messages) == 1
