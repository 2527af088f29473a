"""A database's address, as libpq reads it."""

import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from cauce.effects.confinement import permitted_addresses
from cauce.workflow.errors import ErrorType
from cauce.workflow.module import EffectContext

_PORT = re.compile(r"[0-9]{0,5}")
_STRAY_AT_SIGN = re.compile(r"(?:[^@/]*+@)?+[^?@]*+@")


def check_address(text: str) -> str:
    """An unescaped password spills into the host, the port or the database, which errors quote."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    if text.startswith(("postgres://", "postgresql://")):
        with suppress(ProgrammingError, UnicodeError):  # Their messages would quote the secret.
            ports = str(conninfo_to_dict(text).get("port", "")).split(",")
            if all(map(_PORT.fullmatch, ports)) and not _STRAY_AT_SIGN.match(text.partition("//")[2]):
                return text
    raise ValueError(
        "expected an address such as postgresql://user:password@host:5432/database?sslmode=require, with only libpq's "
        "parameters; in a name or a password, write @ as %40, / as %2F, % as %25 and a space as %20"
    )


async def confined(address: str, context: EffectContext) -> str:
    """With its hosts pinned to addresses that the namespace may reach."""
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    given = conninfo_to_dict(address)
    hosts, numeric, ports = (str(given.get(key, "")).split(",") for key in ("host", "hostaddr", "port"))
    attempts = [
        (host, each, port or ports[0])
        for host, instead, port in zip_longest(hosts, numeric, ports, fillvalue="")
        for each in await permitted_addresses(instead or host, context, ErrorType.SQL_ERROR)
    ]
    host, hostaddr, port = map(",".join, zip(*attempts, strict=True))
    return make_conninfo(address, host=host, hostaddr=hostaddr, port=port)


async def trusting(address: str, authority: str, context: EffectContext) -> str:
    """libpq takes an authority only from a file, and checks against it only if told to."""
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    file = await context.shared(_authorities) / hashlib.sha256(authority.encode()).hexdigest()
    if not file.exists():
        file.write_text(authority)
    mode = "verify-ca" if conninfo_to_dict(address).get("sslmode") == "verify-ca" else "verify-full"
    return make_conninfo(address, sslrootcert=str(file), sslmode=mode)


@asynccontextmanager
async def _authorities() -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="cauce-") as directory:
        yield Path(directory)
