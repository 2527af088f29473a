"""Compares two descriptions from `shapes`, and finds the changes that docs/compatibility.md does not allow."""


def forbidden_changes(released, current):
    """Sentences, each naming the place."""
    return sorted(set(_Comparison().roots(released, current)))


class _Comparison:
    def __init__(self):
        self._kept = set()
        """Today's names of the structs that the release has too."""

    def roots(self, released, current):
        for name, old in released.items():
            if name not in current:
                yield f"{name} is gone"
                continue
            if current[name]["level"] != old["level"]:
                yield f"{name} has changed its level"
            yield from self._shape(name, old["shape"], current[name]["shape"], is_cut=name.startswith("table "))
        newest = max(root["level"] or 1 for root in released.values())
        for name, new in current.items():
            if name not in released and new["level"] is not None and new["level"] <= newest:
                yield f"{name} is new, so it needs a level above {newest}"
            for struct in _structs(new["shape"]):
                is_new = struct["level"] is not None and struct["name"] not in self._kept
                if is_new and (struct["strict"] or struct["level"] <= newest):
                    yield f"{struct['name']} is new, so it must be Growable"

    def _shape(self, place, old, new, is_cut):
        """`is_cut`: whether `encode_for_level_1` gets this far."""
        if old["kind"] == new["kind"] == "Union":
            # A record of a later level may join, since nothing writes one before that level.
            tags = {part.get("tag") for part in old["parts"]}
            new = new | {"parts": [p for p in new["parts"] if p.get("tag") in tags or (p.get("level") or 1) == 1]}
        if (old["kind"], len(old.get("parts", ()))) != (new["kind"], len(new.get("parts", ()))):
            yield f"{place} has changed its type"
        elif "fields" in old:
            yield from self._struct(place, old, new, is_cut and not new["tag"])
        elif "members" in old:
            for name in old["members"].keys() - dict(old["members"].items() & new["members"].items()).keys():
                yield f"{place} has lost or changed the member {name}"
        elif "parts" in old:
            is_cut &= old["kind"] in ("Union", "Tuple", "VarTuple", "Dict")
            for old_part, new_part in zip(old["parts"], new["parts"], strict=True):
                yield from self._shape(place, old_part, new_part, is_cut)

    def _struct(self, place, old, new, is_cut):
        self._kept.add(new["name"])
        if old["tag"] != new["tag"]:
            yield f"{place} has changed its tag"
        old_fields, new_fields = ({field["name"]: field for field in each["fields"]} for each in (old, new))
        moved = old["kind"] == "Array" and list(new_fields)[: len(old_fields)] != list(old_fields)
        if moved or old_fields.keys() - new_fields.keys():
            yield f"{place} has lost, renamed or moved a field"
            return
        for name, field in new_fields.items():
            if field["required"] and not old_fields.get(name, {}).get("required"):
                yield f"{place}.{name} needs a default"
            if name in old_fields:
                yield from self._shape(f"{place}.{name}", old_fields[name]["shape"], field["shape"], is_cut)
            elif old["strict"] and not (is_cut and new["released_fields"] is not None):
                yield f"{place}.{name} is new, and the release would refuse it"
        if new["released_fields"] not in (None, old["released_fields"] or len(old_fields)):
            yield f"{place} must have released_fields = {len(old_fields)}"


def _structs(shape):
    if "fields" in shape:
        yield shape
    for part in [*shape.get("parts", ()), *(field["shape"] for field in shape.get("fields", ()))]:
        yield from _structs(part)
