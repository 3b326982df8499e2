"""The package's public names are promises. `SKIPSTONE_BLESS=1` records additions."""

import inspect
import os
from pathlib import Path

import skipstone
import skipstone.errors
import skipstone.ray
from skipstone import _indexes, _merge_insert, _optimize, _shuffled, _versioned

RECORD = Path(__file__).parents[2] / "surface/python.txt"


def is_ours(item):
    return getattr(item, "__module__", "").startswith("skipstone")


def signature(function):
    found = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in found.parameters.values()]
    return found.replace(parameters=bare, return_annotation=found.empty)


def describe(name, item):
    if not inspect.isclass(item):
        yield f"{name}{signature(item)}" if callable(item) else name
    elif issubclass(item, Exception):
        yield f"{name}({', '.join(base.__name__ for base in item.__bases__)})"
    elif not name.endswith(f".{item.__name__}"):
        yield f"{name} = {item.__name__}"
    else:
        members = {}
        for base in filter(is_ours, reversed(item.__mro__)):
            members |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
        for member, value in members.items():
            is_protocol = member in PROTOCOLS or member == "__init__" and item in CONSTRUCTED
            if is_protocol or not member.startswith("_"):
                yield f"{name}.{member}{signature(value) if inspect.isfunction(value) else ''}"


PROTOCOLS = {"__len__", "__iter__", "__arrow_c_stream__", "__reduce__", "_repr_svg_"}
CONSTRUCTED = {skipstone.Dataset, skipstone.ColumnOrdering}


def test_the_surface_is_as_recorded():
    items = {}
    for module in (skipstone, skipstone.errors, skipstone.ray):
        own = [name for name, item in vars(module).items() if is_ours(item) and name[0] != "_"]
        for name in getattr(module, "__all__", own):
            items[f"{module.__name__}.{name}"] = getattr(module, name)
    # Methods return these, though they cannot be imported.
    for module in (_indexes, _merge_insert, _optimize, _shuffled, _versioned):
        for name, item in inspect.getmembers(module, inspect.isclass):
            if item.__module__ == module.__name__ and item not in skipstone.Dataset.__mro__:
                items[f"(returned).{name}"] = item
    surface = sorted(line for name, item in items.items() for line in describe(name, item))
    if os.environ.get("SKIPSTONE_BLESS"):
        RECORD.write_text("".join(f"{line}\n" for line in surface))
    assert surface == RECORD.read_text().splitlines()
