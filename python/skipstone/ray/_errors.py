"""Errors that come back from workers."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray.exceptions import RayTaskError

from ..errors import SkipstoneError


@contextmanager
def as_ours() -> Iterator[None]:
    """Raise a worker's Skipstone error as itself, and not inside Ray's."""
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, SkipstoneError):
            raise error.cause from None
        raise
