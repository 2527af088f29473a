"""A parsed document, and its references."""

import re
from urllib.parse import unquote

from msgspec.structs import replace

from cauce.effects.media import read_json
from cauce.effects.text import decode_text
from cauce.service.terminal import printable
from cauce.workflow.definition.problems import DefinitionError
from cauce.workflow.definition.yaml_document import parse_yaml
from cauce.workflow.errors import NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json
from cauce.workflow.wording import show

_MAX_HOPS = 32
_MAX_WARNINGS = 100
_MARKUP = re.compile(r"</?(?:p|b|i|a|br|ul|ol|li|em|code|strong|note|important)\b[^<>]*>", re.IGNORECASE)


class Document:
    def __init__(self, data: bytes, limits: Limits) -> None:
        """Raises ValueError."""
        self.root = _parse(data, limits)
        self.warnings: dict[str, str] = {}
        """The place at which each message first came up."""
        self.place = ""
        """The operation that is being read."""
        self._targets: dict[str, Json] = {}
        version = str(self.root.get("openapi") or self.root.get("swagger") or "")
        if not version.startswith(("2", "3")):
            found = f"the version {show(version)}" if version else 'neither "openapi" nor "swagger" among its keys'
            raise ValueError(f"expected an OpenAPI 3 or Swagger 2 document, found {found}")
        self.is_swagger = version.startswith("2")

    def warn(self, message: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.setdefault(printable(message), printable(self.place))

    def resolved(self, value: Json) -> dict[str, Json]:
        """The object, or the one that it refers to. Empty if there is none."""
        for _ in range(_MAX_HOPS):
            if not isinstance(reference := object_of(value).get("$ref"), str):
                return object_of(value)
            value = self.target(reference)
        self.warn(f"the reference {show(reference)} leads in a circle")
        return {}

    def target(self, reference: str) -> Json:
        """None if it is not in this document."""
        if reference not in self._targets:
            self._targets[reference] = self._find(reference)
        return self._targets[reference]

    def _find(self, reference: str) -> Json:
        if not reference.startswith("#"):
            self.warn(f"{show(reference)} is in another document, which is never fetched; bundle them into one")
            return None
        value: Json = self.root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            keys = [text.replace("~1", "/").replace("~0", "~") for text in (unquote(step), step)]
            if isinstance(value, list) and re.fullmatch("[0-9]{1,9}", step) and int(step) < len(value):
                value = value[int(step)]
            else:
                value = next((value[key] for key in keys if key in object_of(value)), None)
        if value is None:
            self.warn(f"the reference {show(reference)} leads nowhere")
        return value


def object_of(value: Json) -> dict[str, Json]:
    return value if isinstance(value, dict) else {}


def list_of(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def text_of(value: Json) -> str:
    return str(value).strip() if type(value) in (str, int, float) else ""


def prose_of(value: Json, max_chars: int) -> str:
    """On one line, and cut between words."""
    text = printable(" ".join(_MARKUP.sub(" ", text_of(value)[: 2 * max_chars]).split()))
    return text if len(text) <= max_chars else text[: max_chars - 1].rsplit(" ", 1)[0] + "…"


def _parse(data: bytes, limits: Limits) -> dict[str, Json]:
    if len(data) > limits.max_payload_bytes:
        raise ValueError(f"the document has more bytes than {limits.describe('max_payload_bytes')}")
    try:
        text = decode_text(data)
        if text.lstrip().startswith("{"):
            root = read_json(text.encode(), None, limits)[0]
        else:
            roomy = replace(limits, max_definition_bytes=4 * limits.max_payload_bytes)
            root = parse_yaml(text.encode(), roomy)[0]
    except UnicodeError:
        raise ValueError("the document is not text in UTF-8; save it as UTF-8") from None
    except (DefinitionError, NodeError) as error:
        raise ValueError(str(error)) from None
    if not isinstance(root, dict):
        raise ValueError(f"expected an OpenAPI 3 or Swagger 2 document, found {show(root)}")
    return root
