"""Every name lies in a namespace. A name in `default` is stored and hashed bare, as it was before there were others."""

DEFAULT_NAMESPACE = "default"

_SEPARATOR = "\x1f"
"""No name that a user gives can hold a control character."""


def qualified(namespace: str, name: str) -> str:
    """The name as records and tables hold it."""
    return name if namespace == DEFAULT_NAMESPACE else f"{namespace}{_SEPARATOR}{name}"


def namespace_of(stored_name: str) -> str:
    namespace, separator, _ = stored_name.partition(_SEPARATOR)
    return namespace if separator else DEFAULT_NAMESPACE


def local_name(stored_name: str) -> str:
    """The name as its user wrote it."""
    return stored_name.rpartition(_SEPARATOR)[2]


def beside(stored_name: str, name: str) -> str:
    """`name`, as something that is stored under `stored_name` means it."""
    return qualified(namespace_of(stored_name), name)
