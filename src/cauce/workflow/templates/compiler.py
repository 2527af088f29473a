"""Turns a syntax tree into closures, deciding once whatever does not depend on the data."""

import math
from collections.abc import Sized

from cauce.workflow.templates import access, syntax
from cauce.workflow.templates.calls import compile_call
from cauce.workflow.templates.errors import TemplateSyntaxError
from cauce.workflow.templates.lexer import too_deep
from cauce.workflow.templates.meter import Evaluator, Meter
from cauce.workflow.templates.operators import BINARY, UNARY
from cauce.workflow.templates.references import References
from cauce.workflow.templates.syntax import MAX_DEPTH, Constant, Member, Name, Node, Spread
from cauce.workflow.templates.values import (
    UNDEFINED,
    WRITTEN_UNDEFINED,
    Absent,
    Value,
    is_nothing,
    is_truthy,
    mismatch,
    missing,
    present,
)
from cauce.workflow.values import Json

_MATH_CONSTANTS = {"PI": math.pi, "E": math.e}
_MISPLACED = {
    syntax.Arrow: "an arrow function can only be passed to a function such as map or filter",
    syntax.Pattern: "a regular expression can only be used with test, match, search, replace or split",
}


class Compiler:
    """Compiles the expressions of one template, and notes what they read and how long they are."""

    def __init__(self) -> None:
        self.steps = 0
        """The cost of running everything compiled so far once."""
        self._arrows: list[dict[str, syntax.Parameter]] = []
        self._depth = 0
        self._nodes: set[str] = set()
        self._labels: set[str] = set()
        self._variables: set[str] = set()
        self._names: set[str] = set()
        self._env: set[str] = set()
        self._whole_roots: set[str] = set()

    def references(self) -> References:
        return References(
            nodes=frozenset(self._nodes),
            labels=frozenset(self._labels),
            variables=frozenset(self._variables),
            names=frozenset(self._names),
            reads_variables=bool(self._variables) or "var" in self._whole_roots,
            reads_any_node="steps" in self._whole_roots,
            env=frozenset(self._env),
            roots=frozenset(self._whole_roots),
        )

    def compile(self, node: Node) -> Evaluator:
        self.steps += 1
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep()
        evaluator = self._operation(node) or self._operand(node)
        self._depth -= 1
        return evaluator

    def _is_parameter(self, name: str) -> bool:
        return any(name in parameters for parameters in self._arrows)

    def callback(self, arrow: syntax.Arrow) -> Evaluator:
        """Evaluates to a Python function, which charges for its body on each call."""
        steps_before = self.steps
        self._arrows.append({parameter.name: parameter for parameter in arrow.parameters})
        body = self.compile(arrow.body)
        self._arrows.pop()
        steps = 1 + self.steps - steps_before

        def bind(meter: Meter) -> Value:
            outer = meter.arguments

            def call(*arguments: Value) -> Value:
                meter.charge(steps)
                meter.arguments = (*outer, arguments)
                result = body(meter)
                meter.arguments = outer
                return result

            return call

        return bind

    def _spread(self, node: Spread, expected: type[Sized]) -> Evaluator:
        evaluate = self.compile(node.value)

        def read(meter: Meter) -> Value:
            value = evaluate(meter)
            # As in JavaScript, so that `{...(ok && {a: 1})}` works.
            if expected is dict and not present(value):
                return {}
            if type(value) is not expected:
                raise mismatch(f"{'a list' if expected is list else 'an object'} after ...", value)
            meter.charge(len(value) // 2)
            if type(value) is dict:
                meter.charge_keys(value)
            return value

        return read

    def _operation(self, node: Node) -> Evaluator | None:
        match node:
            case syntax.Binary(operator, left, right):
                return self._binary(operator, self.compile(left), self.compile(right))
            case syntax.Unary(operator, operand):
                apply, evaluate = UNARY[operator], self.compile(operand)
                return lambda meter: apply(meter, evaluate(meter))
            case syntax.Conditional():
                test, then, otherwise = self.compile(node.test), self.compile(node.then), self.compile(node.otherwise)
                return lambda meter: then(meter) if is_truthy(test(meter)) else otherwise(meter)
            case syntax.Call():
                return compile_call(self, node)
            case Member():
                return self._member_of_root(node) or self._member(node)
        return None

    def _operand(self, node: Node) -> Evaluator:
        match node:
            case Constant(value):
                return lambda meter: value
            case Name(name):
                return self._name(name)
            case syntax.Label(label):
                self._labels.add(label)
                return access.labelled(label)
            case syntax.Array(items):
                return self._array(items)
            case syntax.Object():
                return self._object(node)
            case syntax.Interpolation(parts):
                evaluators = [self.compile(part) for part in parts]
                return lambda meter: meter.join([meter.text(evaluate(meter)) for evaluate in evaluators])
        raise TemplateSyntaxError(_MISPLACED[type(node)])

    def _binary(self, operator: str, left: Evaluator, right: Evaluator) -> Evaluator:
        match operator:
            case "&&":
                return lambda meter: right(meter) if is_truthy(value := left(meter)) else value
            case "||":
                return lambda meter: value if is_truthy(value := left(meter)) else right(meter)
            case "??":
                return lambda meter: right(meter) if is_nothing(value := left(meter)) else value
        apply = BINARY[operator]
        return lambda meter: apply(meter, left(meter), right(meter))

    def _name(self, name: str) -> Evaluator:
        for level in reversed(range(len(self._arrows))):
            if name in self._arrows[level]:
                return _argument(level, self._arrows[level][name])
        if name in access.ROOTS:
            self._whole_roots.add(name)
            return access.ROOTS[name]
        self._names.add(name)
        return access.field(name)

    def _member_of_root(self, node: Member) -> Evaluator | None:
        """`steps.a` and `var.a` fetch just that one."""
        if not isinstance(node.holder, Name) or self._is_parameter(node.holder.name):
            return None
        read: Evaluator
        match node.holder.name, node.key:
            case "steps", Constant(str(node_id)):
                self._nodes.add(node_id)
                read = lambda meter: access.output(meter, node_id, node.source)  # noqa: E731
            case "steps", _:
                self._whole_roots.add("steps")
                key = self.compile(node.key)
                read = lambda meter: access.output(meter, meter.key(key(meter)), node.source)  # noqa: E731
            case "var", Constant(str(name)):
                self._variables.add(name)
                read = access.variable(name)
            case "_env", Constant(str(name)):
                self._env.add(name)
                whole_roots = self._whole_roots.copy()
                read = self._member(node)
                self._whole_roots = whole_roots
                return read
            case "Math", Constant(str(name)) if name in _MATH_CONSTANTS:
                return _or_else(self._member(node), _MATH_CONSTANTS[name])
            case _:
                return None
        return _or_else(read, UNDEFINED) if node.optional else read

    def _member(self, node: Member) -> Evaluator:
        holder = self.compile(node.holder)
        if not isinstance(node.key, Constant):
            key = self.compile(node.key)
            return lambda meter: access.read_member(meter, holder(meter), key(meter), node)
        name = node.key.value

        def read(meter: Meter) -> Value:
            value = holder(meter)
            if type(value) is dict and name in value:
                return value[name]
            return access.read_member(meter, value, name, node)

        return read

    def _array(self, items: tuple[Node, ...]) -> Evaluator:
        gather = self.items(items)
        return lambda meter: meter.assembled([present(item) for item in gather(meter)])

    def items(self, nodes: tuple[Node, ...]) -> Evaluator:
        """Evaluates to a Python list of the values, with spreads laid out."""
        parts = [(True, self._spread(n, list)) if isinstance(n, Spread) else (False, self.compile(n)) for n in nodes]

        def gather(meter: Meter) -> list[Value]:
            items: list[Value] = []
            for is_spread, evaluate in parts:
                items += evaluate(meter) if is_spread else (evaluate(meter),)
            return items

        return gather

    def _object(self, node: syntax.Object) -> Evaluator:
        entries = [
            (None, self._spread(entry, dict))
            if isinstance(entry, Spread)
            else (self.compile(entry[0]), self.compile(entry[1]))
            for entry in node.entries
        ]

        def build(meter: Meter) -> Json:
            result: dict[str, Json] = {}
            for key, value in entries:
                if key:
                    name, given = meter.key(key(meter)), value(meter)
                    result[name] = present(given)
                    if given is WRITTEN_UNDEFINED:
                        meter.note_undefined(result, name)
                else:
                    result.update(value(meter))
            return meter.assembled(result)

        return build


def _argument(level: int, parameter: syntax.Parameter) -> Evaluator:
    position = parameter.position

    def read(meter: Meter) -> Value:
        arguments = meter.arguments[level]
        return arguments[position] if position < len(arguments) else UNDEFINED

    def read_part(meter: Meter) -> Value:
        argument = read(meter)
        value = access.member(meter, argument, parameter.key)
        return missing(parameter.name, "the argument", argument) if value is UNDEFINED else value

    return read if parameter.key is None else read_part


def _or_else(evaluate: Evaluator, default: Value) -> Evaluator:
    return lambda meter: default if type(value := evaluate(meter)) is Absent else value
