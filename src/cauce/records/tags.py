"""The values by which a run can be found."""

from cauce.logstream.records import Event, Growable

MAX_TAG_CHARACTERS = 200
"""A longer value is cut, and so is one that is looked for."""


class RunTagged(Growable, Event, frozen=True):
    """Only history keeps them."""

    run: str
    tags: dict[str, str]
