"""What a template reads, as far as its text tells."""

from dataclasses import dataclass


@dataclass(frozen=True)
class References:
    nodes: frozenset[str] = frozenset()
    """The ids in `steps.id`."""
    labels: frozenset[str] = frozenset()
    """The labels in `@Label`, with spaces as `_`."""
    variables: frozenset[str] = frozenset()
    """The names in `var.name`."""
    names: frozenset[str] = frozenset()
    """Bare names: fields of the input, or declared variables."""
    reads_variables: bool = False
    """Whether `var` appears in any form."""
    reads_any_node: bool = False
    """Whether `steps` appears whole or with a computed key, so that `nodes` is not the full story."""
    env: frozenset[str] = frozenset()
    """The names in `_env.NAME`."""
    roots: frozenset[str] = frozenset()
    """Such as `_input`. `_env` is among them only if it appears whole or with a computed key."""
