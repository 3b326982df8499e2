"""A table's config and metadata."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._arguments import names
from ._versioned import Versioned

Values: TypeAlias = Mapping[str, str | None]


class Settings(Versioned):
    """The part of `Dataset` that keeps keys and values.

    In an update, None removes a key, and `replace` removes all that are not given.
    """

    def _update(self, which: str, values: Values, replace: bool, commit: Mapping[str, Any]) -> None:
        self._move_to(
            _native.update_pairs(self._committing(commit), which, (dict(values), replace))
        )

    def config(self) -> dict[str, str]:
        """The table's settings, and keys of your own."""
        return self._snapshot.table.config()

    def update_config(
        self, values: Values, *, replace: bool = False, **commit: Any
    ) -> dict[str, str]:
        """Change the config, and return it."""
        self._update("config", values, replace, commit)
        return self.config()

    def delete_config_keys(self, keys: str | Iterable[str], **commit: Any) -> None:
        """Remove keys from the config."""
        self._update("config", dict.fromkeys(names(keys)), False, commit)

    @property
    def metadata(self) -> dict[str, str]:
        """What users have noted of the table."""
        return self._snapshot.table.metadata()

    def update_metadata(
        self, values: Values, *, replace: bool = False, **commit: Any
    ) -> dict[str, str]:
        """Change the table's metadata, and return it."""
        self._update("metadata", values, replace, commit)
        return self.metadata

    @property
    def schema_metadata(self) -> dict[str, str]:
        """The metadata of the schema, as text."""
        pairs = self._snapshot.schema.metadata or {}
        return {key.decode(): value.decode() for key, value in pairs.items()}

    def update_schema_metadata(
        self, values: Values, *, replace: bool = False, **commit: Any
    ) -> dict[str, str]:
        """Change the metadata of the schema, and return it."""
        self._update("schema", values, replace, commit)
        return self.schema_metadata

    def replace_schema_metadata(self, new_metadata: Values) -> None:
        """`update_schema_metadata` with `replace`."""
        self.update_schema_metadata(new_metadata, replace=True)

    def update_field_metadata(
        self, field_updates: Mapping[str, Values], *, replace: bool = False, **commit: Any
    ) -> None:
        """Change the metadata of columns, or of struct fields as `parent.field`."""
        changes = [
            (path, None, None, None, (dict(values), replace))
            for path, values in field_updates.items()
        ]
        self._move_to(_native.alter_columns(self._committing(commit), changes))

    def replace_field_metadata(self, field_name: str, new_metadata: Values) -> None:
        """`update_field_metadata` with `replace`, for one field."""
        self.update_field_metadata({field_name: new_metadata}, replace=True)
