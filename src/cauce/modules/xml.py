"""The `xml` node."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from cauce.effects.conversions.node import FormatConfig, Stream, format_module
from cauce.effects.conversions.workspace import Source, Workspace
from cauce.workflow.config import Choice, Mistakes, Templated, TemplatedText
from cauce.workflow.datasets import Dataset
from cauce.workflow.templates import to_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_RESERVED = "http://www.w3.org/XML/1998/namespace"
_SPACE = " \t\r\n"
_NAMES_ITS_ENCODING = re.compile(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|<\?xml[^>]*\sencoding")


class XmlConfig(FormatConfig):
    """Parses XML into an object, or writes an object into an XML file.

    The object's one key is the root's name. An element is its text, or null if it is empty. With attributes or children
    it is an object: `@name` for each attribute, `#text` for text beside them, and a list for a child that is repeated.
    Every value is text, without the white space around it. Names keep their prefixes, and `@xmlns` declares them.

    A file's encoding is the one that it declares. No DTD and no external entity is ever loaded.
    """

    action: Choice[Literal["parse", "write"]] = Field(default="parse", description="Which way to convert.")
    input: Templated | None = Field(
        default=None,
        description="Text or a file to parse, or an object to write, in which a dataset may stand for a list. The "
        "node's input by default.",
    )
    lists: tuple[str, ...] = Field(default=(), description="The elements that are a list even where there is only one.")
    strip_namespaces: bool = Field(
        default=False, description="Leave out prefixes and their declarations, which differ from sender to sender."
    )
    each: str | None = Field(
        default=None,
        description="Output the list of the elements with this name, whatever their prefix or depth. The document is "
        "then never held whole.",
    )
    filename: TemplatedText = Field(default="data.xml", validate_default=True, description="The written file's name.")
    stream: Stream = False

    @model_validator(mode="after")
    def _streams_a_list(self) -> Self:
        if self.stream and self.action == "parse" and not self.each:
            raise Mistakes([(("stream",), "a dataset is a list: name its elements with `each`")])
        return self


def convert(request: Json, workspace: Workspace) -> Json:
    from lxml import etree

    if request["action"] == "write":
        return _write(request, workspace)
    source, reader = workspace.source(request["input"]), _Reader(request["lists"], request["stripNamespaces"])
    options: dict[str, Any] = {"resolve_entities": "internal", "no_network": True, "load_dtd": False}
    options |= {"remove_comments": True, "remove_pis": True, "encoding": _encoding(source)}
    try:
        if request["each"]:
            events = etree.iterparse(source.stream, ("start", "end"), **options)
            return workspace.list_of(map(reader.value, _outermost(events, request["each"].rpartition(":")[2])))
        root = etree.parse(source.stream, etree.XMLParser(**options)).getroot()
        return {reader.name(root): reader.value(root)}
    except (etree.XMLSyntaxError, LookupError, OSError) as error:
        if "memory allocation" in str(error).lower():
            raise MemoryError from None
        raise ValueError(f"{source.filename} is not well-formed XML: {getattr(error, 'msg', error)}") from None


def _encoding(source: Source) -> str | None:
    """None leaves it to the document. Servers often put a blank line before its declaration, which XML forbids."""
    start = source.stream.peek(200)
    source.stream.read(len(start) - len(start := start.lstrip()))
    if source.is_text:
        return "utf-8"
    return None if _NAMES_ITS_ENCODING.match(start) else source.charset


def _outermost(events: Any, name: str) -> Iterator["Element"]:
    """What has been read is thrown away."""
    depth = 0
    for event, element in events:
        if element.tag.rpartition("}")[2] == name:
            depth += 1 if event == "start" else -1
            if not depth:
                yield element
        if event == "end" and not depth:
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]


class _Reader:
    def __init__(self, lists: list[str], strips: bool) -> None:
        self._lists, self._strips = frozenset(lists), strips

    def name(self, element: "Element") -> str:
        local = str(element.tag).rpartition("}")[2]
        return local if self._strips or not element.prefix else f"{element.prefix}:{local}"

    def value(self, element: "Element") -> Json:
        fields = {} if self._strips else _declarations(element)
        for key, text in element.items():
            fields[f"@{self._attribute(element, key, fields)}"] = text
        children: dict[str, list[Json]] = {}
        for child in element:
            children.setdefault(self.name(child), []).append(self.value(child))
        for name, values in children.items():
            is_list = len(values) > 1 or name in self._lists or name.rpartition(":")[2] in self._lists
            fields[name] = values if is_list else values[0]
        text = "".join([element.text or "", *(child.tail or "" for child in element)]).strip(_SPACE)
        return fields | {"#text": text} if fields and text else fields or text or None

    def _attribute(self, element: "Element", key: str, taken: dict[str, Json]) -> str:
        uri, _, local = key[1:].rpartition("}")
        if not uri or (self._strips and f"@{local}" not in taken and local not in element.attrib):
            return local if uri else key
        return f"{next((prefix for prefix, each in element.nsmap.items() if prefix and each == uri), 'xml')}:{local}"


def _declarations(element: "Element") -> dict[str, Json]:
    if not (declared := element.nsmap):
        return {}
    inherited = {} if (parent := element.getparent()) is None else parent.nsmap
    own = {prefix: uri for prefix, uri in declared.items() if inherited.get(prefix) != uri}
    return {f"@xmlns:{prefix}" if prefix else "@xmlns": uri for prefix, uri in own.items()}


def _write(request: Json, workspace: Workspace) -> Json:
    from lxml import etree

    document = request["input"]
    roots = list(document.items()) if isinstance(document, dict) else []
    if len(roots) != 1 or isinstance(roots[0][1], list) or Dataset.of(roots[0][1]):
        raise ValueError(f"expected an object whose one key is the root element, found {show(document)}")
    workspace.expect(document)
    with workspace.file(request["filename"], "application/xml") as file, etree.xmlfile(file.stream, "utf-8") as writer:
        writer.write_declaration()
        _write_element(writer, *roots[0], {"xml": _RESERVED}, workspace)
    return file.value


def _write_element(writer: Any, name: str, value: Json, around: dict[str | None, str], workspace: Workspace) -> None:
    if isinstance(value, list) or Dataset.of(value):
        for item in workspace.rows(value):
            _write_element(writer, name, item, around, workspace)
        return
    fields = value if isinstance(value, dict) else {"#text": value}
    declaring = {key for key in fields if key == "@xmlns" or key.startswith("@xmlns:")}
    declared = {key.partition(":")[2] or None: to_text(fields[key]) for key in fields if key in declaring}
    scope = around | declared
    attributes = {
        _qualified(key[1:], scope | {None: ""}): to_text(text)
        for key, text in fields.items()
        if key.startswith("@") and key not in declaring and text is not None
    }
    if any(key.startswith(f"{{{_RESERVED}}}") for key in attributes):
        declared["xml"] = _RESERVED
    with writer.element(_qualified(name, scope), attributes, declared):
        for key, child in fields.items():
            if key == "#text":
                writer.write(to_text(child))
            elif not key.startswith("@"):
                _write_element(writer, key, child, scope, workspace)


def _qualified(name: str, scope: dict[str | None, str]) -> str:
    from lxml.etree import QName

    prefix, _, local = name.rpartition(":")
    if prefix and prefix not in scope:
        raise ValueError(f"the prefix of {show(name)} is not declared: add `@xmlns:{prefix}` to it or around it")
    try:
        return QName(scope.get(prefix or None) or None, local.replace("{", " ")).text
    except ValueError:
        raise ValueError(f"{show(name)} is not a name that XML allows") from None


MODULE = format_module("xml", XmlConfig, convert, takes_lists=True)
