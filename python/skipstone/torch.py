"""A table as a dataset for PyTorch's `DataLoader`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

try:
    import torch
    from torch.utils.data import IterableDataset, get_worker_info
except ImportError as error:
    raise ImportError("skipstone.torch needs PyTorch: pip install torch") from error

from ._dataset import Dataset

__all__ = ["ShuffledDataset", "to_tensors"]


def to_tensors(batch: pa.RecordBatch) -> dict[str, Any]:
    """A tensor for each column of numbers, booleans or fixed-size lists of them, or else a list.

    A column with a NULL is a list too, since a tensor has no place for one.
    """

    def converted(column: pa.Array) -> Any:
        shape = [len(column)]
        values = column
        while pa.types.is_fixed_size_list(values.type) and not values.null_count:
            shape.append(values.type.list_size)
            values = values.flatten()
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        if values.null_count or not any(is_it(values.type) for is_it in kinds):
            return column.to_pylist()
        return torch.from_numpy(values.to_numpy(zero_copy_only=False, writable=True)).reshape(shape)

    return dict(zip(batch.schema.names, map(converted, batch.columns), strict=True))


class ShuffledDataset(IterableDataset):  # type: ignore[misc, type-arg, unused-ignore]
    """`Dataset.shuffled`, shared between the loader's workers. Give the loader `batch_size=None`.

    `rank` and `world_size` come from `torch.distributed` unless they are among `options`.
    """

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int,
        *,
        to_tensor_fn: Callable[[pa.RecordBatch], Any] = to_tensors,
        **options: Any,
    ) -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            options.setdefault("rank", torch.distributed.get_rank())
            options.setdefault("world_size", torch.distributed.get_world_size())
        self._rows = dataset.shuffled(batch_size, **options)
        self._convert = to_tensor_fn
        # In shared memory, so that workers which outlive an epoch see the next.
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """Choose another order for the next passes."""
        self._epoch.fill_(epoch)

    def __iter__(self) -> Iterator[Any]:
        self._rows.set_epoch(int(self._epoch))
        info = get_worker_info()
        batches = iter(self._rows) if info is None else self._rows.part(info.id, info.num_workers)
        return map(self._convert, batches)
