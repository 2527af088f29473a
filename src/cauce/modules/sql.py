"""The `sql` node."""

from typing import Annotated, Self

from pydantic import Field, PlainValidator, ValidationInfo, model_validator

from cauce.effects.loading import preload
from cauce.effects.sql.binding import Query
from cauce.workflow.actions import Effect
from cauce.workflow.config import CredentialName, Mistakes, NodeConfig, Templated, checked_template, hint, is_whole
from cauce.workflow.context import Context
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.levels import Since
from cauce.workflow.marks import Takes
from cauce.workflow.module import EffectContext, Module, Result
from cauce.workflow.scalars import parse_text
from cauce.workflow.values import Json
from cauce.workflow.wording import show


def _parse_query(value: Json, info: ValidationInfo) -> Query:
    text = parse_text(value)
    if not text.strip():
        raise ValueError("expected SQL, found nothing")
    return Query(checked_template(text, info))


class SqlConfig(NodeConfig):
    """Runs SQL on PostgreSQL in a transaction of its own, and outputs a list of rows, or `{"rowCount": n}`.

    A value is bound as a parameter, and means what it would mean as a literal, or is refused. A list is JSON for `json`
    and `jsonb`, an array wherever one fits, as in `any({{ids}})`, and its items in `in ({{ids}})` or `array[{{ids}}]`.
    Nothing is `in` an empty list, so every row is `not in` it. A list can be stored as JSON text, but not compared with
    text. A dataset is the list of its rows. An object is JSON,
    and a file is its bytes for `bytea`.
    Inside a literal that is JSON, such as `'{"name": "{{name}}"}'`, values are escaped. A value is never a name:
    `order by {{n}}` takes a column's position. A column of a type such as `interval day` reads a bound `'30'` as
    seconds, so write `interval '{{n}}' day` there too.

    NUMERIC comes as exact text, arrays as lists, and dates, times and intervals as ISO 8601 text. Lost connections,
    deadlocks and timeouts are retried. Any other failure is an `SQL_ERROR`, with Postgres's code in `details.sqlState`.
    """

    query: Annotated[Query, PlainValidator(_parse_query), hint("sql", "string")] = Field(
        description="The statement. A template may be bare, quoted or inside a longer literal such as `'%{{name}}%'`. "
        "A query with no parameter may hold several statements, and gives the result of the last."
    )
    params: Templated | None = Field(default=None, description="A list of the values for `$1`, `$2` and so on.")
    credential: Annotated[CredentialName, Takes.only("postgres")] = Field(
        description="A credential of the type `postgres`."
    )
    stream: Annotated[bool, Since(2)] = Field(
        default=False, description="Output the rows as a [dataset](files.md#datasets). The query is one statement then."
    )

    @model_validator(mode="after")
    def _params_fit(self) -> Self:
        known_later = self.params and isinstance(self.params.source, str) and is_whole(self.params)
        if not known_later and (misfit := _misfit(self.params.source if self.params else [], self.query)):
            raise Mistakes([(("params",), misfit)])
        return self


def _misfit(params: Json, query: Query) -> str | None:
    if isinstance(params, list) and len(params) == query.param_count:
        return None
    return f"expected a list of {query.param_count}, one value for each $n in the query, found {show(params)}"


def run(data: Json, config: SqlConfig, context: Context) -> Result:
    params = config.params.render(context) if config.params else []
    if misfit := _misfit(params, config.query):
        raise NodeError(ErrorType.TEMPLATE_ERROR, f"params: {misfit}")
    values = [*params, *config.query.values(context)]
    request = {"query": config.query.text, "params": values, "credential": config.credential}
    return {"_action": Effect(request | {"stream": True} if config.stream else request)}


async def perform(request: Json, context: EffectContext) -> Json:
    await preload("cauce.effects.sql.execution")
    from cauce.effects.sql.execution import execute

    return await execute(request["query"], request["params"], request["credential"], context, "stream" in request)


MODULE = Module(
    type="sql", config=SqlConfig, run=run, perform=perform, dataset_keys=("query", "params"), category="Integrations"
)
