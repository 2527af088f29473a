"""A document's security schemes, as Cauce's credentials."""

from urllib.parse import urljoin

from cauce.connectors.openapi.document import Document, list_of, object_of, text_of
from cauce.connectors.openapi.swagger import upgraded_scheme
from cauce.workflow.values import Json

_MAX_SCHEMES = 20
_MAX_FIELD_CHARS = 1_000


class Security:
    def __init__(self, document: Document, server: str) -> None:
        root = document.root
        self._default = root.get("security")
        given = root.get("securityDefinitions") or object_of(root.get("components")).get("securitySchemes")
        self._credentials: dict[str, dict[str, Json]] = {}
        for name, scheme in list(object_of(given).items())[:_MAX_SCHEMES]:
            scheme = document.resolved(scheme)
            if credential := _credential(upgraded_scheme(scheme) if document.is_swagger else scheme, server):
                self._credentials[name] = {key: text[:_MAX_FIELD_CHARS] for key, text in credential.items() if text}

    def credentials(self) -> tuple[dict[str, Json], ...]:
        return tuple({str(each): each for each in self._credentials.values()}.values())

    def types_for(self, operation: dict[str, Json]) -> tuple[str, ...]:
        choices = list_of(operation.get("security", self._default))
        if {} in choices:
            return ()
        names = (name for choice in choices for name in object_of(choice) if name in self._credentials)
        return tuple(dict.fromkeys(self._credentials[name]["type"] for name in names))

    def supplies(self, place: str, name: str) -> bool:
        return any(
            (each["type"], each.get("name", "").lower()) == (place, name.lower()) for each in self._credentials.values()
        )


def _credential(scheme: dict[str, Json], server: str) -> dict[str, str] | None:
    flows = object_of(scheme.get("flows"))

    def address(flow: Json, key: str) -> str:
        try:
            return (url := text_of(object_of(flow).get(key))) and urljoin(server + "/", url)
        except ValueError:
            return ""

    match text_of(scheme.get("type")).lower():
        case "http" if (kind := text_of(scheme.get("scheme")).lower()) in ("basic", "bearer"):
            return {"type": kind}
        case "apikey" if (place := text_of(scheme.get("in"))) in ("header", "query"):
            return {"type": place, "name": text_of(scheme.get("name"))}
        case "apikey":
            return {"type": "header", "name": "Cookie"}
        case "oauth2" if flow := flows.get("authorizationCode"):
            urls = {"authorizeUrl": address(flow, "authorizationUrl"), "tokenUrl": address(flow, "tokenUrl")}
            return {"type": "oauth2", "grant": "authorization_code", **urls}
        case "oauth2" if flow := flows.get("clientCredentials"):
            return {"type": "oauth2", "tokenUrl": address(flow, "tokenUrl")}
        case "oauth2" | "openidconnect":
            return {"type": "bearer"}
    return None
