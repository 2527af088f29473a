"""Shell completion of the names that only the gateway knows."""

import re
from contextlib import closing, suppress

import typer

from cauce.cli.mistakes import ApiError
from cauce.cli.namespace_option import CHOSEN
from cauce.cli.options import DEV_URL

_TIMEOUT_S = 1
# The shell would split or expand any other.
_PLAIN_WORD = re.compile(r"[\w.-]+")


def workflow_names(ctx: typer.Context) -> list[str]:
    return _words(ctx, "workflows", "name", 1_000)


def credential_names(ctx: typer.Context) -> list[str]:
    return _words(ctx, "credentials", "name", 1_000)


def run_ids(ctx: typer.Context) -> list[str]:
    return _words(ctx, "runs", "workflowId", 50)


def _words(ctx: typer.Context, collection: str, field: str, limit: int) -> list[str]:
    from cauce.cli.api import Api

    url, token = ctx.params.get("url") or DEV_URL, ctx.params.get("token") or ""
    with suppress(ApiError, ValueError), closing(Api(url, token, _TIMEOUT_S, CHOSEN.get())) as api:
        words = [item[field] for item in api.items(collection, f"/{collection}", limit=limit)]
        return [word for word in words if _PLAIN_WORD.fullmatch(word)]
    return []
