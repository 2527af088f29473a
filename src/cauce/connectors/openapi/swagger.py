"""Swagger 2's parts in the shapes of OpenAPI 3."""

from cauce.connectors.openapi.document import Document, list_of, object_of, text_of
from cauce.workflow.values import Json

_STYLES = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_FLOWS = {"accessCode": "authorizationCode", "application": "clientCredentials"}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def upgraded_operation(document: Document, operation: dict[str, Json], parameters: list[Json]) -> dict[str, Json]:
    """`parameters` are resolved, and hold those of the path too."""
    root = document.root

    def inherited(key: str) -> list[str]:
        return [text_of(each) for each in list_of(operation.get(key)) or list_of(root.get(key))]

    produces = inherited("produces") or ["application/json"]
    responses = {
        status: answer | {"content": {media_type: {"schema": answer.get("schema")} for media_type in produces}}
        for status, given in object_of(operation.get("responses")).items()
        if (answer := document.resolved(given))
    }
    return operation | {
        "servers": upgraded_servers(root, inherited("schemes")),
        "parameters": [each | _style_of(each) | {"schema": each} for each in parameters if not _is_in_body(each)],
        "requestBody": _body(list(filter(_is_in_body, parameters)), inherited("consumes")),
        "responses": responses,
    }


def upgraded_servers(root: dict[str, Json], schemes: list[Json]) -> list[Json]:
    scheme = "http" if "http" in schemes and "https" not in schemes else "https"
    origin = f"{scheme}://{host.rstrip('/')}" if (host := text_of(root.get("host"))) else ""
    return [{"url": f"{origin}/{text_of(root.get('basePath')).lstrip('/')}"}]


def upgraded_scheme(scheme: dict[str, Json]) -> dict[str, Json]:
    if scheme.get("type") == "basic":
        return {"type": "http", "scheme": "basic"}
    return scheme | {"flows": {_FLOWS.get(text_of(scheme.get("flow")), "other"): scheme}}


def _is_in_body(parameter: dict[str, Json]) -> bool:
    return parameter.get("in") in ("body", "formData")


def _style_of(parameter: dict[str, Json]) -> dict[str, Json]:
    if parameter.get("type") != "array":
        return {}
    how = text_of(parameter.get("collectionFormat"))
    return {"style": _STYLES.get(how), "explode": how == "multi"}


def _body(parameters: list[Json], consumes: list[str]) -> Json:
    if whole := next((each for each in parameters if each["in"] == "body"), None):
        content = {media_type: {"schema": whole.get("schema")} for media_type in consumes or ["application/json"]}
        return {"required": whole.get("required"), "content": content}
    if not (fields := {text_of(each.get("name")): each for each in parameters}):
        return None
    required = [name for name, each in fields.items() if each.get("required") is True]
    has_file = any(each.get("type") == "file" for each in parameters)
    form = {
        "schema": {"type": "object", "properties": fields, "required": required},
        "encoding": {name: _style_of(each) for name, each in fields.items()},
    }
    media_type = _MULTIPART if has_file or (_MULTIPART in consumes and _FORM not in consumes) else _FORM
    return {"required": bool(required), "content": {media_type: form}}
