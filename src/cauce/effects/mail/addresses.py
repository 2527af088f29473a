"""Reads mail addresses."""

from email import policy
from email.errors import NonASCIILocalPartDefect, ObsoleteHeaderDefect
from email.headerregistry import Address

from cauce.effects.files import one_line
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import Json

_HARMLESS = (NonASCIILocalPartDefect, ObsoleteHeaderDefect)
_MAX_ADDRESS_CHARS = 20_000
"""The parser is slow."""


def parse_addresses(value: Json, place: str) -> list[Address]:
    """Read a list, or text with commas between the addresses."""
    addresses: list[Address] = []
    items = value if isinstance(value, list) else [value]
    if len(items) > _MAX_ADDRESS_CHARS or len(str(items)) > _MAX_ADDRESS_CHARS:
        raise NodeError(ErrorType.LIMIT_EXCEEDED, f"{place}: more than {_MAX_ADDRESS_CHARS:,} characters of addresses")
    for item in items:
        if item is not None and not isinstance(item, str):
            raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected mail addresses as text, or a list of them")
        if text := one_line((item or "").strip().strip(", "), place):
            addresses += _parse(text, place)
    return addresses


def ascii_domain(domain: str) -> str:
    """As browsers and registries read it (UTS 46). Python's own codec turns ß into ss, which names another domain."""
    if not domain.isascii():
        import idna

        labels = idna.uts46_remap(domain, std3_rules=True).split(".")
        domain = ".".join(label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels)
    return domain.encode("idna").decode()  # For ASCII, this only checks the labels' lengths.


def _parse(text: str, place: str) -> list[Address]:
    try:
        header = policy.default.header_factory("To", text)
        if all(isinstance(defect, _HARMLESS) for defect in header.defects):
            return [_deliverable(address, place) for address in header.addresses]
    except (ValueError, IndexError, AttributeError, TypeError, RecursionError):
        pass  # The standard parser raises all of these on malformed text.
    raise NodeError(ErrorType.TEMPLATE_ERROR, f"{place}: expected mail addresses, found {text[:200]!r}")


def _deliverable(address: Address, place: str) -> Address:
    one_line(str(address), place)  # An encoded word may have hidden a line break.
    if len(address.username) > 255 or len(address.domain) > 255:
        raise ValueError("no server takes an address this long")
    return Address(address.display_name, address.username, ascii_domain(address.domain))
