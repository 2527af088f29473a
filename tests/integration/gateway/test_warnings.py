from tests.support.definitions import chain, node, unique


def test_validating_and_deploying_warn_of_what_the_cluster_lacks(gateway):
    shop, child = gateway.credential(type="bearer", token="t"), unique("w")
    workflow = chain(
        node("http", url="https://shop.example", credential=shop),
        node("http", url="https://shop.example", credential=shop + "x"),
        node("subworkflow", workflow=child),
        node("code", code="return ("),
    )
    validated = gateway.api("POST", "/validate", workflow)
    deployed = gateway.api("PUT", f"/workflows/{workflow['name']}", workflow)
    assert (validated["errors"], deployed["version"], deployed["warnings"]) == ([], 1, validated["warnings"])
    warnings = {warning["path"]: warning["message"] for warning in deployed["warnings"]}
    assert warnings.pop("modules.n4.config.code").startswith("SyntaxError")
    assert warnings == {
        "modules.n2.config.credential": f'there is no credential "{shop}x"; did you mean "{shop}"?',
        "modules.n3.config.workflow": f'there is no workflow "{child}"',
    }
    gateway.deploy(chain(name=child))
    assert len(gateway.api("POST", "/validate", workflow)["warnings"]) == 2


def test_a_credential_of_the_wrong_type_is_named(gateway):
    token, database = (
        gateway.credential(type="bearer", token="t"),
        gateway.credential(type="postgres", url="postgresql://shop.example/shop"),
    )
    workflow = chain(
        node("http", url="https://shop.example", credential=token),
        node("sql", query="select 1", credential=database),
        node("sql", query="select 1", credential=token),
        node("api", connector="gmail", operation="listMessages", credential=database),
        node("llm", credential=token, model="any", prompt="Hello"),
        webhook={"auth": "github", "credential": token},
        triggers={"rows": {"type": "poll", "sql": {"query": "select 1", "credential": token}, "key": "{{id}}"}},
    )
    warnings = {each["path"]: each["message"] for each in gateway.api("POST", "/validate", workflow)["warnings"]}
    assert "has the type postgres; expected aws or basic or bearer" in warnings.pop("modules.n4.config.credential")
    is_bearer = f'the credential "{token}" has the type bearer; expected '
    assert warnings == {
        "modules.n3.config.credential": is_bearer + "postgres",
        "modules.n5.config.credential": is_bearer + "llm",
        "webhook.credential": is_bearer + "secret",
        "triggers.rows.sql.credential": is_bearer + "postgres",
    }
