"""Describing the fields of the records that are stored as JSON."""

import msgspec
from msgspec import inspect

REQUIRED = "<required>"


def fields_of(record):
    """The default of each field, nested ones included, by its path of stored names."""
    return dict(_walk(inspect.type_info(record), record.__name__, ()))


def _walk(kind, path, enclosing):
    if isinstance(kind, inspect.StructType):
        if kind.cls in enclosing:  # a batch's spec holds specs
            return
        assert not kind.array_like and kind.tag is None, f"{path} is not stored as a plain object"
        for field in kind.fields:
            name = f"{path}.{field.encode_name}"
            yield name, _default(field)
            yield from _walk(field.type, name, (*enclosing, kind.cls))
        return
    inner = [getattr(kind, name, None) for name in ("type", "item_type", "value_type")]
    for each in filter(
        None, [*inner, *getattr(kind, "types", ()), *getattr(kind, "item_types", ())]
    ):
        yield from _walk(each, path, enclosing)


def _default(field):
    if field.required:
        return REQUIRED
    has_factory = field.default_factory is not msgspec.NODEFAULT
    default = field.default_factory() if has_factory else field.default
    return msgspec.json.decode(msgspec.json.encode(default))
