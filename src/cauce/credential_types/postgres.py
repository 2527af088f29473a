from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cauce.credentials.fields import SECRET, AuthorityFields, Line
from cauce.credentials.scrubber import passwords_in
from cauce.credentials.type import CredentialType, Use
from cauce.effects.loading import preload
from cauce.effects.sql.address import check_address

_WHO_AND_WHERE = "select current_user as who, current_database() as database"


class Postgres(AuthorityFields):
    """A database for `sql` nodes."""

    type: Literal["postgres"]
    url: Annotated[Line, AfterValidator(check_address)] = Field(json_schema_extra=SECRET)


async def _test(use: Use) -> str:
    await preload("cauce.effects.sql.execution")
    from cauce.effects.sql.execution import execute

    (row,) = await execute(_WHO_AND_WHERE, [], use.name, use.context)
    return f"connected to the database {row['database']} as {row['who']}"


CREDENTIAL = CredentialType(
    type="postgres", fields=Postgres, derived_secrets=lambda fields: passwords_in(fields["url"]), test=_test
)
