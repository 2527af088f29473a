"""How a command reaches the gateway."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from cauce.cli.logins import saved_token
from cauce.cli.mistakes import ApiError, Exit, fail
from cauce.cli.namespace_option import CHOSEN

if TYPE_CHECKING:
    from cauce.cli.api import Api


@contextmanager
def connect(url: str, token: str, timeout_s: float = 60) -> Iterator["Api"]:
    """An ApiError that leaves the block ends the command, with one line and the fitting exit code."""
    from cauce.cli.api import Api

    try:
        api = Api(url, token or saved_token(url), timeout_s, CHOSEN.get())
    except ValueError as error:
        fail(str(error), Exit.USAGE)
    try:
        with closing(api):
            yield api
    except ApiError as error:
        fail(str(error), error.exit_code)
