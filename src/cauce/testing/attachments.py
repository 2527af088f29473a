"""`{$file: PATH}` in a test file stands for a file on disk."""

from pathlib import Path

from cauce.effects.files import File, type_by_name
from cauce.workflow.config import Location
from cauce.workflow.definition.problems import DefinitionError, Problem
from cauce.workflow.values import Json
from cauce.workflow.wording import show

KEY = "$file"

_LABELS = ("filename", "contentType")


def with_files(value: Json, folder: Path, at: Location = ()) -> Json:
    """Only for a test that was read from disk: one that is sent to a cluster must not reach the cluster's files."""
    if isinstance(value, list):
        return [with_files(item, folder, (*at, index)) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if KEY not in value:
        return {key: with_files(child, folder, (*at, key)) for key, child in value.items()}
    if not all(key in (KEY, *_LABELS) and isinstance(text, str) for key, text in value.items()):
        raise DefinitionError([Problem.at(at, f"expected a path under {KEY}, and at most {' and '.join(_LABELS)}")])
    path = folder / value[KEY]
    try:
        file: dict[str, Json] = File(path.name, type_by_name(path.name), path.read_bytes()).to_json()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise DefinitionError([Problem.at(at, f"cannot read {show(value[KEY])}: {reason}")]) from None
    labels = {key: value[key] for key in _LABELS if key in value}
    is_expected = at[2:3] == ("expect",) if at[:1] == ("tests",) else at[:1] == ("expect",)
    return {KEY: value[KEY], "base64": file["base64"], **labels} if is_expected else file | labels
