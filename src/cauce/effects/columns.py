"""Names for the columns of a table."""

from collections.abc import Sequence


def distinct_names(names: Sequence[str]) -> list[str]:
    """Rows are objects, so a repeated name would lose a column: `id, id` becomes `id, id_2`."""
    taken = set(names)
    last_number: dict[str, int] = {}
    distinct = []
    for name in names:
        if name not in last_number:
            last_number[name] = 1
            distinct.append(name)
            continue
        candidate = name
        while candidate in taken:
            last_number[name] += 1
            candidate = f"{name}_{last_number[name]}"
        taken.add(candidate)
        distinct.append(candidate)
    return distinct
