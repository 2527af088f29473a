"""A JSON value with templates in its strings, compiled once and rendered many times."""

from collections.abc import Callable
from functools import cached_property

from cauce.workflow.context import Context
from cauce.workflow.effort import spend, spend_reading
from cauce.workflow.errors import ErrorType, NodeError
from cauce.workflow.templates.calls import function_name
from cauce.workflow.templates.compiler import Compiler
from cauce.workflow.templates.errors import Fault, TemplateSyntaxError, excerpt
from cauce.workflow.templates.escaping import Escape, escaped
from cauce.workflow.templates.meter import SCANNED_PER_STEP, Evaluator, Meter
from cauce.workflow.templates.parser import parse_text
from cauce.workflow.templates.paths import parse_path
from cauce.workflow.templates.pieces import Insertion
from cauce.workflow.templates.syntax import Call, Name, Placeholder, Spread
from cauce.workflow.templates.values import Absent, present
from cauce.workflow.values import MISSING, Json, Missing

Path = tuple[str | int, ...]
Parse = Callable[[str], list[str | Placeholder]]

_UNMEASURED_EXPRESSIONS = 4
"""So few copies of the run's data are cheaper to refuse once encoded than to measure on every render."""
_UNCHECKED_STEPS = 32
_STEPS_TO_BUILD = 25


def compile_template(value: Json) -> "Template":
    return Template(value, parse_text)


def compile_path(text: str) -> "Template":
    """A path such as `a.b[0]`, or a template if it has braces."""
    return Template(text, parse_text if "{{" in text else lambda path: [parse_path(path)])


class Template:
    """Rendering raises NodeError. A result may share parts with `source` and with the run's data."""

    def __init__(self, source: Json, parse: Parse) -> None:
        spend_reading(_STEPS_TO_BUILD)
        self.source = source
        builder = _Builder(measures=_count_expressions(source) > _UNMEASURED_EXPRESSIONS)
        if isinstance(source, str):
            self._parts = builder.parts(source, (), parse)
            evaluate = builder.text(self._parts)
        else:
            evaluate = builder.value(source, ())
            self._parts = [_Expression(evaluate or _constant(source), "")]
        self.is_constant = evaluate is None
        self.references = builder.compiler.references()
        self._evaluate: Evaluator = evaluate or _constant(source)
        self._steps = builder.compiler.steps

    def __repr__(self) -> str:
        return f"Template({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.source == other.source

    def __hash__(self) -> int:
        return hash(repr(self))

    def render(self, context: Context) -> Json:
        return self._run(self._evaluate, context)

    def probe(self, context: Context) -> Json | Missing:
        """Like `render`, but one whole expression may be missing."""
        return self._run(self._whole.probe if self._whole else self._evaluate, context)

    def render_text(self, context: Context, escape: Escape | None = None) -> str:
        """The result as text, with each value made safe for that place."""

        def evaluate(meter: Meter) -> str:
            pieces = [p if isinstance(p, str) else Insertion(p.result(meter), p.function) for p in self._parts]
            return escaped(meter, pieces, escape)

        text: str = self._run(evaluate, context)
        return text

    @cached_property
    def parts(self) -> tuple["str | Template", ...]:
        """The literal text, and a template for each expression. A source that is not text is its own one part."""
        if not isinstance(self.source, str) or self._whole:
            return (self,)
        return tuple(part if isinstance(part, str) else compile_template(part.source) for part in self._parts)

    @property
    def is_raw(self) -> bool:
        """Whether it is one whole `raw(…)`."""
        return self.function == "raw"

    @property
    def function(self) -> str | None:
        """The function's name, if it is one whole call."""
        return self._whole.function if self._whole else None

    @cached_property
    def _whole(self) -> "_Expression | None":
        return self._parts[0] if len(self._parts) == 1 and isinstance(self._parts[0], _Expression) else None

    def _run(self, evaluate: Evaluator, context: Context) -> Json:
        meter = Meter()
        meter.context = context
        if self._steps > _UNCHECKED_STEPS:
            meter.charge(self._steps)
        try:
            result = evaluate(meter)
        except Fault as fault:
            raise NodeError(ErrorType.TEMPLATE_ERROR, str(fault)) from None
        except RecursionError:
            raise meter.too_deep() from None
        if meter.steps:
            spend(context, meter.steps)
        return result


class _Expression:
    """One `{{…}}`. `function` names its outermost call, if it is one."""

    def __init__(self, evaluate: Evaluator, source: str, function: str | None = None, measures: bool = False) -> None:
        def result(meter: Meter, may_be_missing: bool = False) -> Json:
            try:
                value = evaluate(meter)
                if type(value) is Absent:
                    return MISSING if may_be_missing else present(value)
            except Fault as fault:
                raise Fault(f"{excerpt(source)}: {fault}" if source else str(fault)) from None
            if measures or (meter.steps and meter.is_assembled(value)):
                meter.emit(value)
            return value

        self.result = result
        self.source = source
        self.function = function

    def probe(self, meter: Meter) -> Json | Missing:
        return self.result(meter, may_be_missing=True)


class _Builder:
    """Builds the evaluator of a JSON value, or None where the value is constant and can be used as it is."""

    def __init__(self, measures: bool) -> None:
        self.compiler = Compiler()
        self._measures = measures

    def value(self, source: Json, path: Path) -> Evaluator | None:
        if isinstance(source, str):
            return self.text(self.parts(source, path, parse_text)) if "{{" in source else None
        if isinstance(source, dict) and any("{{" in key for key in source):
            return self._with_templated_keys(source, path)
        if not isinstance(source, dict | list):
            return None
        slots = []
        for key, item in source.items() if isinstance(source, dict) else enumerate(source):
            if evaluate := self.value(item, (*path, key)):
                slots.append((key, evaluate))
        return _filled(source, slots) if slots else None

    def parts(self, text: str, path: Path, parse: Parse) -> list[str | _Expression]:
        try:
            text.encode()
            return [part if isinstance(part, str) else self._expression(part) for part in parse(text)]
        except UnicodeEncodeError:
            raise TemplateSyntaxError("the text holds half of a surrogate pair", path) from None
        except TemplateSyntaxError as error:
            raise TemplateSyntaxError(error.message, path) from None
        except RecursionError:
            raise TemplateSyntaxError("the template is nested too deeply; split it up", path) from None

    def text(self, parts: list[str | _Expression]) -> Evaluator | None:
        match parts:
            case [] | [str()]:
                return None
            case [_Expression() as whole]:
                return whole.result
        return lambda meter: meter.join([p if isinstance(p, str) else meter.text(p.result(meter)) for p in parts])

    def _expression(self, placeholder: Placeholder) -> _Expression:
        node = placeholder.expression
        function = function_name(node.callee) if isinstance(node, Call) else None
        match node:
            case Call(Name("raw"), (inner,)) if not isinstance(inner, Spread):
                node = inner
        try:
            return _Expression(self.compiler.compile(node), placeholder.source, function, self._measures)
        except TemplateSyntaxError as error:
            raise TemplateSyntaxError(f"{excerpt(placeholder.source)}: {error}") from None

    def _with_templated_keys(self, source: dict[str, Json], path: Path) -> Evaluator:
        entries = [
            (self.value(key, (*path, key)) or _constant(key), self.value(item, (*path, key)) or _constant(item))
            for key, item in source.items()
        ]
        self.compiler.steps += len(entries)
        return lambda meter: {meter.key(key(meter)): item(meter) for key, item in entries}


def _constant(value: Json) -> Evaluator:
    return lambda meter: value


def _filled(source: Json, slots: list[tuple[str | int, Evaluator]]) -> Evaluator:
    def fill(meter: Meter) -> Json:
        result = source.copy()
        for key, evaluate in slots:
            result[key] = evaluate(meter)
        return result

    return fill


def _count_expressions(source: Json) -> int:
    count, pending = 0, [source]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            count += value.count("{{")
            if len(value) > SCANNED_PER_STEP:
                spend_reading(len(value) // SCANNED_PER_STEP)
        elif isinstance(value, dict | list):
            spend_reading(2 + 2 * len(value))
            pending += [*value, *value.values()] if isinstance(value, dict) else value
    return count
