"""The fields of a form or an approval: shown from a JSON Schema, read back, and shown again with their errors."""

from collections.abc import Mapping

from cauce.gateway.pages.advice import advice, missing
from cauce.gateway.pages.controls import Control, controls_of, each_of
from cauce.gateway.pages.rendering import sentence
from cauce.gateway.web.exchange import FORM
from cauce.gateway.webhooks.multipart import MULTIPART
from cauce.workflow.definition.input_schema import Breach, InputCheck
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
        return MULTIPART if self.takes_files else FORM

    @property
    def takes_files(self) -> bool:
        return any(each.widget == "file" for each in each_of(self.controls))

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Each with the id of its control, if it has one."""
        own = [(each.id, f"{each.label}: {each.error}") for each in each_of(self.controls) if each.error]
        return [*own, *(("", message) for message in self._general)]

    @property
    def errors(self) -> list[tuple[str, str]]:
        """Each with the name of its control, if it has one."""
        own = [(each.name, each.error) for each in each_of(self.controls) if each.error]
        return [*own, *(("", message) for message in self._general)]

    def read(self, posted: Posted, check: InputCheck, limits: Limits, *, requires: bool = True) -> dict[str, Json]:
        """The data, which is of use only if there are no `problems`. It may block."""
        data = _read(self.controls, posted, requires)
        for breach in check.breaches(encode_payload(data, limits), limits):
            if requires or breach.keyword != "required":
                self._tell(breach)
        return data

    def _tell(self, breach: Breach) -> None:
        location = (*breach.location, breach.expected) if breach.keyword == "required" else breach.location
        around = [each for each in each_of(self.controls) if location[: len(each.location)] == each.location]
        if not around or around[-1].widget == "fixed":
            self._general.append(sentence(breach.message))
        elif not (control := around[-1]).error:
            is_missing = breach.keyword == "required" and control.location == location
            control.error = missing(control) if is_missing else advice(control, breach)

    def refuse(self, message: str) -> None:
        self._general.append(sentence(message))

    def ask_for_files_again(self, posted: Posted) -> None:
        """A page cannot fill in a file."""
        for control in each_of(self.controls):
            if control.widget == "file" and not control.error and control.name in posted:
                control.error = "Choose the file again."


def _read(controls: list[Control], posted: Posted, requires: bool) -> dict[str, Json]:
    data = {}
    for control in controls:
        if control.widget == "group":
            wanted = (control.required and requires) or any(_is_touched(each, posted) for each in each_of([control]))
            value = _read(control.children, posted, requires) if wanted else MISSING
        else:
            try:
                value = control.read(_given(control, posted))
            except ValueError as error:
                control.error = sentence(str(error))
                continue
        if value is not MISSING:
            data[control.location[-1]] = value
        elif control.required and requires:
            control.error = missing(control)
    return data


def _given(control: Control, posted: Posted) -> list[Json]:
    given = posted.get(control.name, [])
    return given if isinstance(given, list) else [given]


def _is_touched(control: Control, posted: Posted) -> bool:
    """A default alone does not begin an optional group."""
    given = [each.replace("\r\n", "\n") if isinstance(each, str) else each for each in _given(control, posted) if each]
    return bool(given) and given != control.initial
