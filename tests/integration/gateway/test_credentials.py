from tests.support.definitions import chain, node, unique
from tests.support.gateway import bearer
from tests.support.keys import client_identity, pem_of, rsa_key, service_account
from tests.support.mailbox import Mailbox
from tests.support.mock_api import MockApi, reply


def test_a_precondition_keeps_a_credential_from_being_overwritten(gateway):
    path = f"/api/v1/credentials/{unique('c')}"

    def put(headers):
        return gateway.http.put(path, json={"type": "bearer", "token": "t"}, headers=headers).status_code

    assert [put({"If-None-Match": "*"}), put({"If-None-Match": "*"})] == [200, 412]
    assert [put({"If-Match": '"1"'}), put({"If-Match": '"1"'}), put({})] == [200, 412, 200]


def test_only_an_admin_reads_a_credential_and_never_its_secret(gateway):
    samples = {"url": "https://secret.example/hidden", "tokenUrl": "https://id.example/token"}
    samples |= client_identity() | {"privateKey": pem_of(rsa_key())}
    for each in gateway.api("GET", "/credential-types")["types"]:
        properties = each["schema"]["properties"]
        secrets = [key for key, about in properties.items() if about.get("writeOnly")]
        fields = {key: samples.get(key, "plain") for key in each["schema"]["required"]}
        fields |= {key: samples.get(key, "hidden") for key in secrets} | {"type": each["type"]}
        if each["type"] == "postgres":
            fields["url"] = "postgresql://hidden"
        fields |= {key: samples.get(key, "plain") for key in ("issuer", "clientCertificate") if key in properties}
        if each["type"] == "mcp":  # It takes a token or OAuth, not both.
            secrets.remove("token")
            fields |= {"url": "https://mcp.example", "token": None, "tokenUrl": samples["tokenUrl"], "clientId": "id"}
        if "baseUrl" in properties:
            fields["baseUrl"] = "https://shop.example/v1"
        name = gateway.credential(**fields)
        answer = gateway.http.get(f"/api/v1/credentials/{name}")
        assert "hidden" not in answer.text and "PRIVATE" not in answer.text
        assert sorted(answer.json()["secrets"]) == sorted(secrets)
        assert answer.json()["fields"].get("baseUrl") == fields.get("baseUrl")
    reader = bearer(gateway.token("read"))
    assert gateway.http.get(f"/api/v1/credentials/{name}", headers=reader).status_code == 403
    assert gateway.http.get("/api/v1/credentials/absent").status_code == 404


def test_uses_are_found_in_nodes_webhooks_and_defaults(gateway):
    definition = chain(
        node("HTTP", url="https://shop.example", credential="shop", body={"credential": "just data"}),
        node("sendmail", to="a@example.com", subject="Hello", body="Hello"),
        webhook={"auth": "github", "credential": "hook"},
    )
    name = gateway.deploy(definition)
    uses = [use for use in gateway.api("GET", "/credential-uses")["uses"] if use["workflow"] == name]
    _, call, mail = definition["modules"]
    assert [(use["credential"], use["nodeId"]) for use in uses] == [("hook", None), ("shop", call), ("smtp", mail)]


def verdict(gateway, url="", /, **fields):
    answer = gateway.api("POST", f"/credentials/{gateway.credential(**fields)}/test", {"url": url})
    return f"{'ok' if answer['ok'] else 'failed'}: {answer['message']}"


def test_a_key_is_tested_with_a_get_and_only_a_clear_answer_passes(gateway):
    with MockApi() as api:
        key = {"type": "bearer", "token": "hush-hush", "baseUrl": api.route("/v1")}
        api.route("/v1/me", lambda request: reply(f"who is {request.headers['Authorization']}?", 401))
        api.route("/v1/chat", reply({"ok": False, "error": "invalid_auth"}))
        assert verdict(gateway, **key) == f"ok: GET {api.url}/v1 answered 200"
        assert verdict(gateway, "me", **key) == f"failed: GET {api.url}/v1/me answered 401: who is Bearer ***?"
        assert "invalid_auth" in verdict(gateway, "chat", **key)
        assert "404, which tells nothing" in verdict(gateway, "absent", **key)
        assert "outside" in verdict(gateway, f"{api.url}/other", **key)
        hook = {"type": "url", "url": api.route("/bot0123456789/me").removesuffix("/me")}
        assert "not tested" in verdict(gateway, **hook)
        assert verdict(gateway, "me", **hook) == "ok: GET ***/me answered 200"
    assert len(api.requests) == 5


def test_a_type_that_can_log_in_or_get_a_token_does(gateway, database_url):
    with MockApi() as api, Mailbox(login=("ann", "hush-hush")) as mailbox:
        url = api.route("/token", *[reply({"access_token": "t"})] * 2, reply({"error": "invalid_client"}, 401))
        client = {"type": "oauth2", "tokenUrl": url, "clientId": "a", "clientSecret": "hush-hush"}
        assert {verdict(gateway, **each) for each in (client, service_account(url))} == {
            "ok: the provider issued a token"
        }
        assert verdict(gateway, **client).endswith("answered 401: invalid_client")
        assert verdict(gateway, **mailbox.credential).startswith("ok: logged in")
        assert "answered 535" in verdict(gateway, **mailbox.credential | {"password": "wrong"})
    assert verdict(gateway, type="postgres", url=database_url).startswith("ok: connected to the database test_")
    assert "does not exist" in verdict(gateway, type="postgres", url=database_url + "_absent")


def test_what_cannot_be_tested_is_refused(gateway):
    def status(name, url="", **request):
        return gateway.http.post(f"/api/v1/credentials/{name}/test", json={"url": url}, **request).status_code

    secret, mail = gateway.credential(type="secret", value="v"), gateway.credential(type="smtp", host="127.0.0.1")
    assert [status("absent"), status(secret), status(mail, "me")] == [404, 409, 422]
    assert status(secret, headers=bearer(gateway.token("read"))) == 403
