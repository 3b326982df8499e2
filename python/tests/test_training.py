"""Samples, exact batches and shuffled passes."""

import pickle

import pyarrow as pa
import pytest
import skipstone


def ids(batches):
    return [id for batch in batches for id in batch["id"].to_pylist()]


def test_a_sample_follows_its_seed_and_is_even(numbers):
    numbers.delete("id % 2 = 1")
    sample = lambda **how: numbers.sample(100, ["id"], **how)["id"].to_pylist()
    assert sample(seed=1) == sample(seed=1) != sample(seed=2)
    assert sample(seed=1, randomize_order=False) == sorted(set(sample(seed=1)))
    drawn = [id for seed in range(50) for id in sample(seed=seed)]
    assert set(drawn) == set(range(0, 1000, 2))
    assert sum(drawn) / len(drawn) == pytest.approx(499, abs=15)
    assert sorted(sample(filter="id < 6")) == [0, 2, 4]


@pytest.mark.parametrize("size", [1, 7, 250, 400, 5000])
def test_strict_batches_have_exactly_their_size(numbers, size):
    batches = list(numbers.to_batches(filter="rest > 2", batch_size=size, strict_batch_size=True))
    assert {batch.num_rows for batch in batches[:-1]} <= {size}
    assert 0 < batches[-1].num_rows <= size
    assert ids(batches) == numbers.to_table(filter="rest > 2")["id"].to_pylist()


@pytest.mark.parametrize("buffer_bytes", [None, 5000])
@pytest.mark.parametrize("filter", [None, "rest > 2"])
def test_the_ranks_have_each_row_once(numbers, buffer_bytes, filter):
    numbers.delete("id % 11 = 0")
    how = {"filter": filter, "world_size": 3, "buffer_bytes": buffer_bytes}
    shards = [list(numbers.shuffled(32, rank=rank, **how)) for rank in range(3)]
    found = pa.Table.from_batches([batch for shard in shards for batch in shard])
    assert found.sort_by("id") == numbers.to_table(filter=filter)
    assert {batch.num_rows for shard in shards for batch in shard[:-1]} == {32}
    for rank in range(3):
        whole = numbers.shuffled(32, rank=rank, drop_last=True, **how)
        assert [batch.num_rows for batch in whole] == [32] * (len(found) // 3 // 32)


def test_a_pass_is_mixed_and_follows_its_seed_and_epoch(numbers):
    rows = numbers.shuffled(100, ["id"], seed=3, buffer_bytes=5000)
    first = ids(rows)
    assert first == ids(rows) == ids(pickle.loads(pickle.dumps(rows)))
    assert len({id // 100 for id in first[:100]}) >= 8
    assert first != ids(numbers.shuffled(100, ["id"], seed=4, buffer_bytes=5000))
    rows.set_epoch(1)
    assert first != ids(rows)


@pytest.mark.parametrize("workers", [0, 2])
def test_pytorchs_loader_has_each_row_once_an_epoch(numbers, workers):
    torch = pytest.importorskip("torch")
    rows = skipstone.torch.ShuffledDataset(numbers, 64, columns=["id", "name"])
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    loader = torch.utils.data.DataLoader(rows, batch_size=None, **options)
    passes = []
    for epoch in range(2):
        rows.set_epoch(epoch)
        passes.append(torch.cat([batch["id"] for batch in loader]).tolist())
    assert passes[0] != passes[1]
    assert sorted(passes[0]) == sorted(passes[1]) == list(range(1000))
