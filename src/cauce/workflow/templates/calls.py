"""Compiles a call. The function is always found here, by its name, and never in the data."""

from typing import Protocol

from cauce.workflow.templates import syntax
from cauce.workflow.templates.errors import Fault, TemplateSyntaxError, excerpt, suggestion
from cauce.workflow.templates.library import FUNCTIONS, METHODS, Function
from cauce.workflow.templates.meter import Evaluator, Meter
from cauce.workflow.templates.regex import Regex
from cauce.workflow.templates.syntax import Call, Constant, Member, Name, Node, Spread
from cauce.workflow.templates.values import UNDEFINED, Absent, Value, is_nothing, kind, present

_NAMESPACES = frozenset(name.partition(".")[0] for name in FUNCTIONS if "." in name)
_HINTS = {
    "raw": "raw(…) takes one value and must be the whole expression",
    "RegExp": "RegExp(pattern, flags) can only be used with test, match, search, replace or split",
    "Set": "there is no Set: use list.unique()",
}
_CALL_STEPS = 8


class Compiling(Protocol):
    steps: int

    def compile(self, node: Node) -> Evaluator: ...
    def callback(self, arrow: syntax.Arrow) -> Evaluator: ...
    def items(self, nodes: tuple[Node, ...]) -> Evaluator: ...


def function_name(callee: Node) -> str | None:
    """As in `uuid` or `Math.round`, whether or not there is such a function."""
    match callee:
        case Name(name):
            return name
        case Member(Name(namespace), Constant(str(name))) if namespace in _NAMESPACES:
            return f"{namespace}.{name}"
    return None


def compile_call(compiler: Compiling, call: Call) -> Evaluator:
    compiler.steps += _CALL_STEPS + len(call.arguments)
    name = function_name(call.callee)
    if name in FUNCTIONS:
        function = FUNCTIONS[name]
        arguments = _arguments(compiler, call, [function], skipped=0)
        return lambda meter: function.call(meter, arguments(meter))
    match call.callee:
        case Member(key=Constant(str(method))) as callee if method in METHODS:
            return _method_call(compiler, call, callee, method)
        case Member(key=Constant(str(method))) if name is None:
            hint = f"; call it as {method}(value)" if method in FUNCTIONS else suggestion(method, METHODS)
            raise TemplateSyntaxError(f"unknown method {excerpt(method)}{hint}")
    if name is None:
        raise TemplateSyntaxError("only a function or method can be called, by its name")
    hint = f"; call it as value.{name}()" if name in METHODS else suggestion(name, [*FUNCTIONS, "raw"])
    if f"Math.{name}" in FUNCTIONS:
        hint = f"; did you mean Math.{name}?"
    raise TemplateSyntaxError(_HINTS.get(name, f"unknown function {excerpt(name)}{hint}"))


def _method_call(compiler: Compiling, call: Call, callee: Member, name: str) -> Evaluator:
    overloads = METHODS[name]
    receiver = _operand(compiler, callee.holder, Regex in overloads)
    arguments = _arguments(compiler, call, list(overloads.values()), skipped=1)

    def invoke(meter: Meter) -> Value:
        value = receiver(meter)
        if function := overloads.get(type(value)):
            return function.call(meter, [value, *arguments(meter)])
        if callee.optional and is_nothing(value):
            return UNDEFINED
        if type(value) is Absent and value.explain:
            return value
        raise Fault(f"{callee.holder_source} is {kind(present(value))}, which has no method {name}")

    return invoke


def _arguments(compiler: Compiling, call: Call, functions: list[Function], skipped: int) -> Evaluator:
    """`skipped` is 1 for a method, whose first parameter is its receiver."""
    nodes, name = call.arguments, functions[0].name
    if any(isinstance(node, Spread) for node in nodes):
        if not all(function.is_variadic for function in functions):
            raise TemplateSyntaxError(f"{name} takes no spread arguments")
        return compiler.items(nodes)
    fitting = [function for function in functions if function.accepts(skipped + len(nodes))]
    if not fitting:
        raise TemplateSyntaxError(f"expected {functions[0].usage}, found {len(nodes)} argument(s)")
    evaluators = [
        compiler.callback(_as_arrow(node, name))
        if fitting[0].takes_callback(position)
        and (isinstance(node, syntax.Arrow) or not fitting[0].takes_text(position))
        else _operand(compiler, node, fitting[0].takes_regex(position))
        for position, node in enumerate(nodes, skipped)
    ]
    return lambda meter: [evaluate(meter) for evaluate in evaluators]


def _operand(compiler: Compiling, node: Node, takes_regex: bool) -> Evaluator:
    """Regular expressions are let in only here, so none can end up in a result."""
    match node:
        case syntax.Pattern(pattern, flags) if takes_regex:
            try:
                regex = Regex(pattern, flags)
            except Fault as fault:
                raise TemplateSyntaxError(str(fault)) from None
            return lambda meter: regex
        case Call(Name("RegExp"), (_,) | (_, _) as nodes) if takes_regex:
            arguments = compiler.items(nodes)
            return lambda meter: Regex.from_data(meter, *map(meter.text, arguments(meter)))
    return compiler.compile(node)


def _as_arrow(node: Node, caller: str) -> syntax.Arrow:
    if isinstance(node, syntax.Arrow):
        return node
    if function_name(node) in FUNCTIONS:
        return syntax.Arrow((syntax.Parameter("item", 0),), Call(node, (Name("item"),)))
    raise TemplateSyntaxError(f"{caller} takes an arrow function, such as item => item.id")
