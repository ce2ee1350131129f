"""Brings each object's rows together in bounded memory, by hashing the ids into files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, ipc

from priorsmith.catalogue.identity import digest
from priorsmith.catalogue.long_tables import KEY

_FAN_OUT = 32
_BUCKET_BYTES = 2**23
_LONG = 1.5  # times the median rows of an object in its bucket


def scatter(chunks: Iterable[pa.Table], stem: Path, depth: int = 0) -> int:
    """Write the buckets, and count the objects. A large bucket is scattered in its turn."""
    writers: dict[Path, ipc.RecordBatchStreamWriter] = {}
    with ExitStack() as stack:
        for chunk in chunks:
            ids = chunk[KEY].combine_chunks().dictionary_encode()
            places = np.array([digest(name)[depth] for name in ids.dictionary.to_pylist()])
            for place, own in _split((places % _FAN_OUT)[ids.indices.to_numpy()]):
                path = stem.with_name(f"{stem.name}-{place}")
                if path not in writers:
                    sink = stack.enter_context(pa.OSFile(str(path), "wb"))
                    writers[path] = stack.enter_context(ipc.new_stream(sink, chunk.schema))
                writers[path].write_table(chunk.take(own))
    return sum(_settle(path, depth) for path in writers)


def objects_in(buckets: Sequence[Path]) -> Iterator[tuple[str, pa.Table]]:
    """Each id with its rows, in the order that the input gave them.

    Long objects come first, since one that began last would keep the other workers idle.
    """
    for long, bucket in product((True, False), buckets):
        rows = pa.concat_tables(_chunks(bucket)).combine_chunks()
        ids = rows[KEY].combine_chunks().dictionary_encode()
        labels = ids.indices.to_numpy()
        limit = _LONG * np.median(np.bincount(labels))
        for index, own in _split(labels):
            if (len(own) > limit) == long:
                # A copy: a slice would be pickled with the whole of its table.
                yield ids.dictionary[index].as_py(), rows.take(own)


def _settle(bucket: Path, depth: int) -> int:
    is_large, ids = bucket.stat().st_size > _BUCKET_BYTES, set()
    for chunk in _chunks(bucket):
        ids.update(compute.unique(chunk[KEY]).to_pylist())
        if is_large and len(ids) > 1:
            break
    else:
        return len(ids)
    count = scatter(_chunks(bucket), bucket, depth + 1)
    bucket.unlink()
    return count


def _split(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each label with its positions."""
    order = np.argsort(labels, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        yield int(labels[own[0]]), own


def _chunks(bucket: Path) -> Iterator[pa.Table]:
    """Small batches are joined, or each further scattering would make crumbs of them."""
    with pa.OSFile(str(bucket)) as file:
        held, size = [], 0
        for part in ipc.open_stream(file):
            held.append(part)
            size += part.nbytes
            if size > _BUCKET_BYTES // 4:
                yield pa.Table.from_batches(held)
                held, size = [], 0
        if held:
            yield pa.Table.from_batches(held)
