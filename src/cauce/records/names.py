"""Every name and run id lies in a namespace. In `default` it is stored and hashed bare, as before there were others."""

DEFAULT_NAMESPACE = "default"

SEPARATOR = "\x1f"
"""No name that a user gives can hold a control character."""


def qualified(namespace: str, name: str) -> str:
    """The name as records and tables hold it."""
    return name if namespace == DEFAULT_NAMESPACE else f"{namespace}{SEPARATOR}{name}"


def namespace_of(stored_name: str) -> str:
    namespace, separator, _ = stored_name.partition(SEPARATOR)
    return namespace if separator else DEFAULT_NAMESPACE


def local_name(stored_name: str) -> str:
    """The name as its user wrote it."""
    return stored_name.rpartition(SEPARATOR)[2]


def beside(stored_name: str, name: str) -> str:
    """`name`, as something that is stored under `stored_name` means it."""
    return qualified(namespace_of(stored_name), name)


def labelled(stored_name: str) -> str:
    """For operators, who see all namespaces at once: `billing/invoice`."""
    return stored_name.replace(SEPARATOR, "/")


def public_path(surface: str, namespace: str, name: str) -> str:
    """Such as `/webhooks/billing/invoice`. An address in `default` has no segment for it."""
    return f"/{surface}/{labelled(qualified(namespace, name))}"
