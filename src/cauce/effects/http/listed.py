"""Finds the items of a page or a poll in its answer."""

from cauce.effects.files import is_file
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.values import MISSING, Json
from cauce.workflow.wording import show


def listed(items: Json, body: Json, key: str, *, is_proven: bool = False) -> list[Json]:
    """`items` is what the template under `key` gave. It `is_proven` if it has found a list in such a body before."""
    if isinstance(items, list):
        return items
    if isinstance(body, str) or is_file(body):
        # Such as a page that tells of maintenance. Taken for an empty list, it would hide the real one.
        raise NodeError(ErrorType.HTTP_ERROR, f"{key}: expected an answer in JSON, found {show(body)}")
    lists = [name for name, each in body.items() if isinstance(each, list) and each] if isinstance(body, dict) else []
    # Many APIs leave out a list that is empty. Beside another that is not, the template is the likelier fault.
    if items in (MISSING, None, {}) and (is_proven or not lists):
        return []
    found = "nothing" if items is MISSING else show(items)
    advice = f"; the answer's field {show(lists[0])} is one" if lists else ""
    raise NodeError(ErrorType.TEMPLATE_ERROR, f"{key}: expected a list, found {found}{advice}")
