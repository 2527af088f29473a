"""Reads one operation."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from cauce.connectors.model import Body, Encoding, Operation, Parameter
from cauce.connectors.openapi.conventions import errors_of, paging_of
from cauce.connectors.openapi.document import Document, list_of, object_of, prose_of, text_of
from cauce.connectors.openapi.schemas import FOR_ANSWER, FOR_BODY, FOR_PARAMETER, Schemas
from cauce.connectors.openapi.security import Security
from cauce.connectors.openapi.shapes import Shapes
from cauce.connectors.openapi.swagger import upgraded_operation, upgraded_servers
from cauce.connectors.request import PLACEHOLDER
from cauce.effects.media import is_json_type
from cauce.workflow.headers import check_header_name
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_MAX_PARAMETERS = 500
_MAX_URL_CHARS = 2_000
_PLACES = ("path", "query", "header", "cookie")
_STYLES = ("matrix", "label", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject")
_KEEPS_SLASHES = ("x-multi-segment", "x-ms-skip-url-encoding")
# The request has these whether or not the node gives them.
_ADDED_HEADERS = ("accept", "content-type", "content-length", "host", "idempotency-key", "user-agent")
_USUAL_TYPES: dict[str, Encoding] = {
    "application/json": "json",
    "application/x-www-form-urlencoded": "form",
    "multipart/form-data": "multipart",
}
_PREFERRED = ("json", "form", "multipart", "raw")
# RFC 6570's {+name} and Amazon's {name+} both stand for several segments.
_SEGMENTS = re.compile(r"\{\+([^{}]+)\}|\{([^{}]+)\+\}")


class OperationReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._shapes = Shapes(document)
        self._schemas = Schemas(self._shapes)
        root = document.root
        servers = upgraded_servers(root, list_of(root.get("schemes"))) if document.is_swagger else root.get("servers")
        self.security = Security(document, _server(servers))

    def read(self, method: str, path: str, item: dict[str, Json], given: dict[str, Json]) -> Operation:
        """Raises ValueError for one that cannot be called."""
        document = self._document
        listed = [document.resolved(each) for owner in (item, given) for each in list_of(owner.get("parameters"))]
        listed = list({(text_of(each.get("in")), text_of(each.get("name"))): each for each in listed}.values())
        if len(listed) > _MAX_PARAMETERS or len(path) > _MAX_URL_CHARS:
            raise ValueError(f"it has over {_MAX_PARAMETERS} parameters, or a path over {_MAX_URL_CHARS:,} characters")
        given = upgraded_operation(document, given, listed) if document.is_swagger else given | {"parameters": listed}
        # A fragment is never sent. Documents add one to tell apart operations that share a path.
        path = "/" + path.partition("#")[0].strip().removeprefix("/")
        long_names = {first or second for first, second in _SEGMENTS.findall(path)}
        path = _SEGMENTS.sub(r"{\1\2}", path)
        parameters = self._parameters(given["parameters"], path, long_names)
        response = self._success(object_of(given.get("responses")))
        content = object_of(response.get("content"))
        answered = min(filter(_is_json, content), key=lambda each: each != "application/json", default="")
        answer = object_of(content.get(answered or "*/*")).get("schema")
        shape = self._shapes.of(answer)
        return Operation(
            method=method.upper(),
            server=_server(given.get("servers") or item.get("servers") or document.root.get("servers")),
            path=path,
            summary=prose_of(given.get("summary") or given.get("description"), 120),
            description=prose_of(given.get("description"), 600),
            deprecated=given.get("deprecated") is True,
            parameters=parameters,
            body=self._body(document.resolved(given.get("requestBody")), method),
            accept=_sendable(answered) if list(content) != ["application/json"] else "",
            answer=self._schemas.write(answer, FOR_ANSWER),
            security=self.security.types_for(given),
            errors=errors_of(shape, self._shapes),
            paginate=paging_of(parameters, shape, object_of(response.get("headers")), self._shapes),
        )

    def _parameters(self, listed: list[Json], path: str, long_names: set[str]) -> dict[str, Parameter]:
        read = list(self._readable(listed))
        declared = {each.name: each for each in read if each.place == "path"}
        # The path is what counts: documents leave some of its parameters out, and list others that it lacks.
        in_path = [declared.get(name) or Parameter(name, "path") for name in dict.fromkeys(PLACEHOLDER.findall(path))]
        parameters = {
            each.name: replace(each, required=True, reserved=each.reserved or each.name in long_names)
            for each in in_path
        }
        for each in sorted(read, key=lambda each: _PLACES.index(each.place)):
            if each.place != "path":
                parameters[f"{each.place}.{each.name}" if each.name in parameters else each.name] = each
        return parameters

    def _readable(self, listed: list[Json]) -> Iterator[Parameter]:
        for given in listed:
            try:
                yield self._parameter(given)
            except ValueError as error:
                self._document.warn(f"a parameter is left out: {error}")

    def _parameter(self, given: dict[str, Json]) -> Parameter:
        name, place = text_of(given.get("name")), given.get("in")
        if not name or len(name) > _MAX_URL_CHARS or place not in _PLACES:
            raise ValueError(f"expected a name and a place, found {show(name)} in {show(place)}")
        if place == "header":
            check_header_name(name)
        media_type, media = next(iter(object_of(given.get("content")).items()), ("", given))
        source = object_of(media).get("schema")
        schema, shape = self._schemas.write(source, FOR_PARAMETER), self._shapes.of(source)
        if description := prose_of(given.get("description") or shape.description, 240):
            schema = schema | {"description": description}
        is_added = self.security.supplies(place, name) or (place == "header" and name.lower() in _ADDED_HEADERS)
        required = given.get("required") is True and not is_added
        default = shape.enum[0] if shape.enum and len(shape.enum) == 1 else shape.default
        return Parameter(
            name=name,
            place=place,
            required=required,
            style="json" if _is_json(media_type) else given["style"] if given.get("style") in _STYLES else "",
            explode=given["explode"] if isinstance(given.get("explode"), bool) else None,
            reserved=any(given.get(key) is True for key in ("allowReserved", *_KEEPS_SLASHES)),
            default=default if required and type(default) in (str, int, float, bool) and default != "" else None,
            schema=schema,
        )

    def _body(self, given: dict[str, Json], method: str) -> Body | None:
        content = {key: object_of(media) for key, media in object_of(given.get("content")).items()}
        if not content:
            return None
        encodings = {key: self._encoding(key, media) for key, media in content.items()}
        chosen = min(content, key=lambda key: self._rank(key, encodings[key], content[key]))
        encoding, media = encodings[chosen], content[chosen]
        schema = {} if encoding == "raw" else self._schemas.write(media.get("schema"), FOR_BODY)
        if method in ("get", "head") and not schema.get("properties"):
            return None
        # Where several types will do, a file goes as its own.
        is_implied = chosen in _USUAL_TYPES or (encoding == "raw" and len(content) > 1 and not _is_text(chosen))
        styles = {} if encoding == "json" else _field_styles(object_of(media.get("encoding")))
        return Body(
            encoding, "" if is_implied else _sendable(chosen), given.get("required") is True, styles, schema=schema
        )

    def _encoding(self, media_type: str, media: dict[str, Json]) -> Encoding:
        shape = self._shapes.of(media.get("schema"))
        if shape.format == "binary":
            return "raw"
        if _is_json(media_type) or (media_type == "*/*" and shape.types != {"string"}):
            return "json"
        encoding = _USUAL_TYPES.get(_bare(media_type), "raw")
        return encoding if "object" in shape.types else "raw"

    def _rank(self, media_type: str, encoding: Encoding, media: dict[str, Json]) -> tuple[int, bool]:
        fields = self._shapes.of(media.get("schema")).properties.values() if encoding == "multipart" else ()
        takes_file = any(self._shapes.of(field).format == "binary" for field in fields)
        return -1 if takes_file else _PREFERRED.index(encoding), media_type not in _USUAL_TYPES

    def _success(self, responses: dict[str, Json]) -> dict[str, Json]:
        statuses = sorted(status for status in responses if status.startswith("2")) or ["default"]
        answers = [self._document.resolved(responses.get(status)) for status in statuses]
        return next((answer for answer in answers if answer.get("content")), {})


def _server(servers: Json) -> str:
    """The first whole address, by preference with TLS."""
    urls = []
    for server in map(object_of, list_of(servers)):
        url = text_of(server.get("url"))[:_MAX_URL_CHARS]
        for name, variable in object_of(server.get("variables")).items():
            if default := text_of(object_of(variable).get("default")):
                url = url.replace(f"{{{name}}}", default[:_MAX_URL_CHARS])[:_MAX_URL_CHARS]
        urls.append(("https:" + url if url.startswith("//") else url).rstrip("/"))
    whole = [url for url in urls if re.fullmatch(r"https?://[^\s{}/?#]+[^\s{}?#]*", url, re.IGNORECASE)]
    secure = whole and "https:" + whole[0].partition(":")[2]
    return str(secure) if secure in whole else next(iter(whole), "")


def _field_styles(encodings: dict[str, Json]) -> dict[str, str]:
    styles = {}
    for name, given in encodings.items():
        style, explode = object_of(given).get("style"), object_of(given).get("explode")
        if style == "deepObject" or (style in _STYLES and explode is not True):
            styles[name] = style
        elif explode is False:
            styles[name] = "form"
        elif _is_json(text_of(object_of(given).get("contentType"))):
            styles[name] = "json"
    return styles


def _bare(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def _is_json(media_type: str) -> bool:
    return is_json_type(_bare(media_type))


def _is_text(media_type: str) -> bool:
    return _bare(media_type).startswith("text/") or _bare(media_type).endswith("xml")


def _sendable(media_type: str) -> str:
    """Empty for a range such as `image/*`, which is no value for a header."""
    return media_type if "*" not in media_type and media_type.isprintable() and len(media_type) < 200 else ""
