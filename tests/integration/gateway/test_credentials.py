from tests.support.definitions import chain, node, unique
from tests.support.gateway import bearer


def test_a_precondition_keeps_a_credential_from_being_overwritten(gateway):
    path = f"/api/v1/credentials/{unique('c')}"

    def put(headers):
        return gateway.http.put(path, json={"type": "bearer", "token": "t"}, headers=headers).status_code

    assert [put({"If-None-Match": "*"}), put({"If-None-Match": "*"})] == [200, 412]
    assert [put({"If-Match": '"1"'}), put({"If-Match": '"1"'}), put({})] == [200, 412, 200]


def test_only_an_admin_reads_a_credential_and_never_its_secret(gateway):
    samples = {"url": "https://secret.example/hidden", "tokenUrl": "https://id.example/token"}
    for each in gateway.api("GET", "/credential-types")["types"]:
        properties = each["schema"]["properties"]
        secrets = [key for key, about in properties.items() if about.get("writeOnly")]
        fields = {key: samples.get(key, "plain") for key in each["schema"]["required"]}
        fields |= {key: samples.get(key, "hidden") for key in secrets} | {"type": each["type"]}
        if each["type"] == "postgres":
            fields["url"] = "postgresql://hidden"
        if "baseUrl" in properties:
            fields["baseUrl"] = "https://shop.example/v1"
        name = gateway.credential(**fields)
        answer = gateway.http.get(f"/api/v1/credentials/{name}")
        assert "hidden" not in answer.text
        assert answer.json()["secrets"] == secrets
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
