"""A query and its values, as they are sent. Where Postgres refuses a parameter but takes a literal, they are mended."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import psycopg
from psycopg import errors

from cauce.effects.files import is_file
from cauce.effects.sql.conversion import JSON, TEXT, UNTYPED, natural_array_type, to_parameter
from cauce.effects.sql.places import Place
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.limits import Limits
from cauce.workflow.values import Json, check_size
from cauce.workflow.wording import show

_SMALL_BYTES = 16 * 1024
_NUMBER = re.compile(r"\$(\d+)")
_TYPES_CLASH = (errors.AmbiguousParameter, errors.AmbiguousFunction, errors.UndefinedFunction, errors.DatatypeMismatch)
_EXPRESSIONS_DIFFER = (errors.GroupingError, errors.InvalidColumnReference)


@dataclass(eq=False, slots=True)
class Parameter:
    value: Json
    text: bytes | None
    type: int
    is_open: bool
    """It is a list or a file, whose text is not known until Postgres has said what type its place takes."""
    can_spread: bool = False
    is_spread: bool = False


class Statement:
    def __init__(self, query: str, places: Sequence[Place], values: Sequence[Json], limits: Limits) -> None:
        self._query, self._limits = query, limits
        self._uses: list[tuple[Place, Parameter]] = []
        self._remedies = [
            (_TYPES_CLASH, self._separate_uses),
            (_TYPES_CLASH, self._take_lists_as_arrays),
            (_EXPRESSIONS_DIFFER, self._join_equal_values),
        ]
        shared: dict[tuple[int, bool], Parameter] = {}
        for place in places:
            if not 0 < place.number <= len(values):
                raise NodeError(ErrorType.SQL_ERROR, f"there is no parameter ${place.number}")
            value = values[place.number - 1]
            if place.is_sort_key and type(value) is not int:
                raise NodeError(
                    ErrorType.SQL_ERROR,
                    f"ORDER BY, GROUP BY and DISTINCT ON take a column's position as a number, not {show(value)}: "
                    "a value is never a name, so choose among columns with CASE",
                )
            is_list = isinstance(value, list)
            key = (place.number, is_list and place.spread is not None)
            if key not in shared:
                shared[key] = Parameter(value, *to_parameter(value), is_list or is_file(value), can_spread=key[1])
            self._uses.append((place, shared[key]))

    @property
    def parameters(self) -> list[Parameter]:
        """In the order of their numbers in `sql`."""
        return list(dict.fromkeys(parameter for place, parameter in self._uses if not place.is_sort_key))

    @property
    def is_small(self) -> bool:
        return sum(len(parameter.text or b"") for parameter in self.parameters) <= _SMALL_BYTES

    def sql(self) -> bytes:
        names = {parameter: f"${number}" for number, parameter in enumerate(self.parameters, 1)}
        pieces, position = [], 0
        for place, parameter in self._uses:
            start, end = place.start, place.end
            if place.is_sort_key:
                text = f" {parameter.value:d} "
            elif place.spread and parameter.is_spread:
                start, end, text = place.spread.start, place.spread.end, place.spread.form.format(names[parameter])
            elif place.interval_modifier and isinstance(parameter.value, str):
                # Only the type's input function takes the fields. CASE keeps it from naming the column.
                read = f"pg_catalog.interval_in({names[parameter]}::text::cstring, 0, {place.interval_modifier})"
                text = f"(CASE WHEN true THEN {read} END)"
            else:
                text = names[parameter]
            pieces += [self._query[position:start], text]
            position = end
        return "".join([*pieces, self._query[position:]]).encode()

    def mend(self, error: psycopg.Error) -> bool:
        """Whether something was changed that makes another try worth while."""
        if isinstance(error, errors.IndeterminateDatatype):
            return self._settle_type(error)
        for remedy in list(self._remedies):
            if isinstance(error, remedy[0]):
                self._remedies.remove(remedy)
                if remedy[1]():
                    return True
        return False

    def _settle_type(self, error: psycopg.Error) -> bool:
        """Where nothing gives text a type, as in `$1 IS NULL`, a literal is taken as text."""
        named, parameters = _NUMBER.search(error.diag.message_primary or ""), self.parameters
        if not named or not 0 < int(named[1]) <= len(parameters):
            return False
        parameter = parameters[int(named[1]) - 1]
        if parameter.type != UNTYPED:
            return False
        parameter.type, parameter.is_open = JSON if isinstance(parameter.value, list) else TEXT, False
        return True

    def _separate_uses(self) -> bool:
        """Each literal finds its own type, as the two in `$1 IS NULL OR sku = $1` must."""
        count = len(self.parameters)
        self._uses = [(place, replace(each) if each.type == UNTYPED else each) for place, each in self._uses]
        if len(self.parameters) == count:
            return False
        check_size(sum(len(parameter.text or b"") for parameter in self.parameters), self._limits)
        return True

    def _take_lists_as_arrays(self) -> bool:
        """Where any array would do, as in `unnest($1)`, the items give the type, as they do in ARRAY[…]."""
        lists = {each for place, each in self._uses if not place.is_cast and isinstance(each.value, list)}
        undecided = [each for each in lists if each.is_open and each.type == UNTYPED]
        for parameter in undecided:
            parameter.type, parameter.is_spread = natural_array_type(parameter.value), parameter.can_spread
        return bool(undecided)

    def _join_equal_values(self) -> bool:
        """An expression is known again in GROUP BY if its literals are equal, but its parameters must be the same."""
        count = len(self.parameters)
        first: dict[object, Parameter] = {}
        self._uses = [
            (place, first.setdefault((each.text, each.type, type(each.value), each.can_spread), each))
            for place, each in self._uses
        ]
        return len(self.parameters) < count
