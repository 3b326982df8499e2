"""Users' arguments, in the forms that the engine takes."""

from __future__ import annotations

import operator
import os
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from .errors import InvalidInputError, OutOfRangeError

Location: TypeAlias = "str | os.PathLike[str]"
Locations: TypeAlias = "Location | Iterable[Location]"
Columns: TypeAlias = Sequence[str] | Mapping[str, str] | None
StorageOptions: TypeAlias = Mapping[str, str | bool | int | None] | None
VersionName: TypeAlias = int | str | datetime
Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any] | None


def is_a(value: object, module: str, name: str) -> bool:
    """Whether `value` is of a class, without importing a library that is absent or slow to load."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_expression(filter: object) -> bool:
    """Whether `filter` is a pyarrow expression."""
    return is_a(filter, "pyarrow.compute", "Expression")


class Place(NamedTuple):
    """A location, with the settings of its object store."""

    uri: str
    options: dict[str, str]

    @staticmethod
    def of(uri: Location, storage_options: StorageOptions) -> Place:
        options = (storage_options or {}).items()
        return Place(
            location(uri), {key: str(value) for key, value in options if value is not None}
        )

    def __repr__(self) -> str:
        """The settings may be secret."""
        return f"Place({self.uri!r})"


def location(uri: Location) -> str:
    """A form of `uri` that names the same place from any working folder."""
    text = os.fspath(uri)
    if not text:
        raise InvalidInputError("the location is empty")
    if text == "memory://":
        return text + uuid.uuid4().hex
    return text if "://" in text else os.path.join(os.getcwd(), os.path.expanduser(text))


def locations(paths: Locations) -> list[str]:
    """One location or several, as a list."""
    return [location(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class Commit(NamedTuple):
    """What a change says of its commit, and how hard it tries."""

    message: str | None
    properties: dict[str, str]
    token: str | None
    conflict_retries: int
    retry_timeout: timedelta | None

    @staticmethod
    def take(options: dict[str, Any]) -> Commit:
        """Removes its keywords from `options`."""
        retries = count("conflict_retries", options.pop("conflict_retries", 10))
        timeout = options.pop("retry_timeout", None)
        return Commit(
            options.pop("commit_message", None),
            dict(options.pop("transaction_properties", None) or {}),
            options.pop("commit_token", None),
            min(retries, 2**32 - 1),
            None if timeout is None else age("retry_timeout", timeout),
        )

    @staticmethod
    def of(options: Mapping[str, Any]) -> Commit:
        """`options` must have no other keywords."""
        rest = dict(options)
        commit = Commit.take(rest)
        require_none(rest)
        return commit


def require_none(options: Mapping[str, Any]) -> None:
    if options:
        raise TypeError(f"there is no option `{min(options)}`")


def age(name: str, value: timedelta) -> timedelta:
    """`value`, which must be a length of time and not negative."""
    if not isinstance(value, timedelta):
        raise TypeError(f"{name} is a timedelta, not {value!r}")
    if value < timedelta(0):
        raise InvalidInputError(f"{name} cannot be negative")
    return value


def positive(name: str, value: int) -> int:
    """`value`, which must be a whole number from 1."""
    if count(name, value) == 0:
        raise InvalidInputError(f"{name} must be at least 1")
    return count(name, value)


def adopting(**options: Any) -> dict[str, Any]:
    """The keywords of `adopt` or `refresh`, with all the others."""
    keys = ["accept", "leave_out", "instead_of", "trust"]
    defaults = {"zone_rows": None, "commit": Commit.of({})}
    return defaults | options | {key: locations(options.get(key) or ()) for key in keys}


def count(name: str, value: int) -> int:
    """`value`, which must be a whole number and not negative."""
    if operator.index(value) < 0:
        raise InvalidInputError(f"{name} cannot be negative, and is {value}")
    return min(operator.index(value), 2**62)


def version_name(version: VersionName | None) -> str | None:
    """A version's number, tag or time, as the engine parses it. A naive time is local."""
    if isinstance(version, datetime):
        return version.astimezone().isoformat()
    return version if isinstance(version, str | None) else str(count("version", version))


def names(columns: str | Iterable[str] | None) -> list[str]:
    """One name, several or none, as a list."""
    return [columns] if isinstance(columns, str) else list(columns or ())


def outputs(columns: Columns) -> list[tuple[str, str | None]] | None:
    """Each name, with the SQL that computes it if it is not a column's."""
    if isinstance(columns, str):
        raise TypeError(f"columns takes a list, such as [{columns!r}]")
    if isinstance(columns, Mapping):
        return list(columns.items())
    return None if columns is None else [(name, None) for name in columns]


def parameter_row(parameters: Parameters) -> pa.RecordBatch | None:
    """One row with a column for each placeholder. Positions count from 1."""
    if isinstance(parameters, str | bytes):
        raise TypeError("parameters takes a list or a dict")
    if not parameters:
        return None
    named = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1)
    return pa.record_batch({str(name): _one_value(name, value) for name, value in named})


def _one_value(name: object, value: object) -> pa.Array:
    try:
        if isinstance(value, int) and value >= 2**63:
            value = pa.scalar(value, pa.uint64())
        return pa.repeat(value, 1) if isinstance(value, pa.Scalar) else pa.array([value])
    except (pa.ArrowException, OverflowError) as error:
        raise InvalidInputError(f"parameter ${name} is not an Arrow value: {error}") from None


def row_numbers(rows: Iterable[int] | pa.Array) -> pa.Array:
    """Positions or addresses, as one array of uint64."""
    try:
        array = rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else pa.array(rows)
        if len(array) and (array.null_count or not pa.types.is_integer(array.type)):
            raise TypeError(f"rows are given as integers without None, not as {array.type}")
        return array.cast(pa.uint64())
    except (pa.ArrowInvalid, OverflowError) as error:
        raise OutOfRangeError(f"there is no such row: {error}") from None


def sql_of(columns: Mapping[str, str]) -> list[tuple[str, str]]:
    """A value is refused, since its text means something else: that of a date is a subtraction."""
    for name, sql in columns.items():
        if not isinstance(sql, str):
            raise TypeError(f'`{name}` needs SQL as a string, such as "x + 1", and has {sql!r}')
    return list(columns.items())
