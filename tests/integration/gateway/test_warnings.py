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
