"""The fields of a form or an approval: shown from a JSON Schema, read back, and shown again with their errors."""

from collections.abc import Mapping

from cauce.gateway.pages.controls import Control, controls_of, each_of
from cauce.gateway.pages.rendering import sentence
from cauce.gateway.web.exchange import FORM
from cauce.workflow.definition.input_schema import InputCheck
from cauce.workflow.limits import Limits
from cauce.workflow.values import MISSING, Json, encode_payload

Posted = Mapping[str, Json]
"""A name that is repeated has a list."""


class Fields:
    def __init__(self, schema: Json) -> None:
        self.controls = controls_of(schema)
        self._general: list[str] = []

    @property
    def encoding(self) -> str:
        return "multipart/form-data" if any(each.widget == "file" for each in each_of(self.controls)) else FORM

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Each with the id of its control, if it has one."""
        own = [(each.id, f"{each.label}: {each.error}") for each in each_of(self.controls) if each.error]
        return [*own, *(("", message) for message in self._general)]

    def read(self, posted: Posted, check: InputCheck, limits: Limits, *, requires: bool = True) -> dict[str, Json]:
        """The data, which is of use only if there are no `problems`. It may block."""
        data = _read(self.controls, posted, requires)
        found = bool(self.problems)
        for path, message in check.mistakes(encode_payload(data, limits), limits):
            around = [
                each for each in each_of(self.controls) if f"{path}.".startswith((f"{each.name}.", f"{each.name}["))
            ]
            # A field that is missing has said so already.
            if found and message.endswith("is a required property"):
                continue
            if around:
                around[-1].error = around[-1].error or sentence(message)
            else:
                self._general.append(sentence(message))
        if self.problems:
            self.ask_for_files_again(posted)
        return data

    def refuse(self, message: str, posted: Posted) -> None:
        self._general.append(sentence(message))
        self.ask_for_files_again(posted)

    def ask_for_files_again(self, posted: Posted) -> None:
        """A page cannot fill in a file."""
        for control in each_of(self.controls):
            if control.widget == "file" and not control.error and control.name in posted:
                control.error = "Choose the file again."


def _read(controls: list[Control], posted: Posted, requires: bool) -> dict[str, Json]:
    data = {}
    for control in controls:
        if control.widget == "group":
            begun = any(posted.get(each.name) not in (None, "") for each in each_of(control.children))
            value = _read(control.children, posted, True) if begun or (control.required and requires) else MISSING
        else:
            given = posted.get(control.name, [])
            try:
                value = control.read(given if isinstance(given, list) else [given])
            except ValueError as error:
                control.error = sentence(str(error))
                continue
        if value is not MISSING:
            data[control.key] = value
        elif control.required and requires:
            control.error = {"file": "Choose a file.", "select": "Choose one."}.get(control.widget, "Fill this in.")
    return data
