"""What can go wrong, sorted by what to do next. Each also derives from the fitting built-in."""

__all__ = [
    "AlreadyExistsError",
    "ConflictError",
    "DamagedError",
    "InternalError",
    "InvalidInputError",
    "NotFoundError",
    "OutOfRangeError",
    "SkipstoneError",
    "StorageError",
    "UnsupportedError",
]


class SkipstoneError(Exception):
    """Any failure of Skipstone's."""


class NotFoundError(SkipstoneError, FileNotFoundError, ValueError):
    """A table, version or file does not exist."""


class AlreadyExistsError(SkipstoneError, FileExistsError):
    """The table exists: choose another place, or append or overwrite."""


class InvalidInputError(SkipstoneError, ValueError):
    """The data, the query or an argument is wrong."""


class OutOfRangeError(InvalidInputError, IndexError):
    """There is no row at a position or address."""


class ConflictError(SkipstoneError, OSError):
    """Another writer got there first, and the change could not be run again."""


class DamagedError(SkipstoneError, OSError):
    """A file is not what was written or adopted."""


class MemoryLimitError(SkipstoneError, MemoryError):
    """The work cannot spill: raise `memory_limit`, or ask for less at a time."""


class StorageError(SkipstoneError, OSError):
    """The storage failed."""


class UnsupportedError(SkipstoneError, NotImplementedError):
    """This release cannot do that."""


class InternalError(SkipstoneError, RuntimeError):
    """A fault in Skipstone."""


_BY_KIND: dict[str, type[SkipstoneError]] = {
    "NotFound": NotFoundError,
    "AlreadyExists": AlreadyExistsError,
    "InvalidInput": InvalidInputError,
    "InvalidArgument": InvalidInputError,
    "TooLarge": InvalidInputError,
    "OutOfRange": OutOfRangeError,
    "Conflict": ConflictError,
    "Damaged": DamagedError,
    "OutOfMemory": MemoryLimitError,
    "Io": StorageError,
    "Unsupported": UnsupportedError,
}


def _from_kind(kind: str, message: str) -> SkipstoneError:
    return _BY_KIND.get(kind, InternalError)(message)
