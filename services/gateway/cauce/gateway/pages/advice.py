"""What a person is told about a value that breaks a rule of its schema."""

from cauce.gateway.pages.controls import Control
from cauce.workflow.definition.input_schema import Breach
from cauce.workflow.templates import to_text

_FORMATS = {
    "email": "an email address, such as name@example.com",
    "idn-email": "an email address, such as name@example.com",
    "uri": "a whole address, such as https://example.com",
    "date": "a date, such as 2030-01-31",
    "date-time": "a date and a time, such as 2030-01-31 09:30",
    "time": "a time, such as 09:30",
    "hostname": "a host's name, such as example.com",
    "ipv4": "an IP address, such as 192.0.2.1",
    "ipv6": "an IP address, such as 2001:db8::1",
    "uuid": "a UUID, with its 32 digits and 4 dashes",
}
_RULES = {
    "minimum": "Enter {} or more.",
    "maximum": "Enter {} or less.",
    "exclusiveMinimum": "Enter more than {}.",
    "exclusiveMaximum": "Enter less than {}.",
    "multipleOf": "Enter a multiple of {}.",
    "minLength": "Enter {} or more characters.",
    "maxLength": "Enter {} or fewer characters.",
    "uniqueItems": "Give each only once.",
    "enum": "Choose one of those listed.",
}
_MISSING = {
    "file": "Choose a file.",
    "select": "Choose one.",
    "checkbox": "Tick this to go on.",
    "checkboxes": "Choose at least one.",
}


def missing(control: Control) -> str:
    return _MISSING.get(control.widget, "Fill this in.")


def advice(control: Control, breach: Breach) -> str:
    inside = breach.location[len(control.location) :]
    if control.widget == "json":
        # Whoever types JSON can use the validator's own words.
        return f"At {breach._replace(location=inside).path}: {breach.message}." if inside else f"{breach.message}."
    if control.widget == "lines" and inside and isinstance(inside[0], int):
        line = [text for text in "".join(control.typed).splitlines() if text.strip()][inside[0]]
        return f"“{line.strip()[:50]}” will not do. {_rule(control, breach)}"
    return _rule(control, breach)


def _rule(control: Control, breach: Breach) -> str:
    keyword, expected = breach.keyword, to_text(breach.expected).removesuffix(".0")
    if keyword in _RULES:
        return _RULES[keyword].format(expected)
    if keyword in ("minItems", "maxItems"):
        verb = "Enter" if control.widget == "lines" else "Choose"
        return f"{verb} at {'least' if keyword == 'minItems' else 'most'} {expected}."
    if keyword == "format" and expected in _FORMATS:
        return f"Enter {_FORMATS[expected]}."
    if keyword in ("format", "pattern"):
        example = control.attributes.get("placeholder")
        return f"Enter it in the form of {example}." if example else "This is not in the form that is expected."
    if keyword == "type" and control.widget in ("number", "lines"):
        return "Enter a whole number, such as 1200."
    return "This is not accepted."
