"""What `cauce dev` says once it is ready."""

from collections.abc import Sequence
from urllib.parse import quote

from cauce.dev.data_dir import DataDir
from cauce.dev.options import DevOptions
from cauce.dev.ports import HOST

_FIRST_EXAMPLE = "hello"


def banner(options: DevOptions, data: DataDir, workflows: Sequence[str]) -> str:
    token = f"\n  Token    {data.admin_token} (the admin's: set CAUCE_TOKEN to it)" if options.auth else ""
    return f"""
Cauce is ready. Ctrl-C stops it.

  Console  {options.url}
  gRPC     {HOST}:{options.grpc_port}{token}
  Data     {data.path}
  Mail     {data.mail} (caught here unless there is a credential named smtp)

{_next_step(options.url, workflows)}
"""


def _next_step(url: str, workflows: Sequence[str]) -> str:
    if not workflows:
        return "Draw a workflow in the console, or name your files: cauce dev FILES"
    name = _FIRST_EXAMPLE if _FIRST_EXAMPLE in workflows else workflows[0]
    body = """-H 'Content-Type: application/json' -d '{"name": "Ada"}'"""
    return f"Try it:\n\n  curl {url}/webhooks/{quote(name)} {body}"
