"""A long table as one Parquet file, or as a folder of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from priorsmith.catalogue.long_tables import CHUNK_ROWS, KEY, blanked, find_id
from priorsmith.catalogue.settings import Settings
from priorsmith.data.containers import as_table
from priorsmith.data.formats import parquet as parquet_format
from priorsmith.data.source import File
from priorsmith.data.table import Table
from priorsmith.errors import InputError


@dataclass(frozen=True)
class ParquetTable:
    id_name: str

    @classmethod
    def of(cls, head: Table, settings: Settings) -> Self:
        return cls(find_id(head, settings).name)

    def chunks(self, files: list[Path], root: Path) -> Iterator[pa.Table]:
        for chunk in _chunks(files, root):
            yield chunk.append_column(KEY, chunk[self.id_name].cast(pa.string()).fill_null(""))

    def parse(self, rows: pa.Table) -> Table:
        return blanked(_as_read(rows.drop_columns(KEY)), self.id_name)


def is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def head_of(files: list[Path], root: Path) -> Table:
    for path in files:
        for chunk in _chunks([path], root):
            return _as_read(chunk)
    raise InputError("The table has no data rows. Export or download it again.")


def _as_read(rows: pa.Table) -> Table:
    if parquet_format.ASTROPY_KEY not in (rows.schema.metadata or {}):
        return as_table(rows.to_pandas(use_threads=False))
    # Only astropy's own reader knows its units and times.
    buffer = pa.BufferOutputStream()
    parquet.write_table(rows, buffer, compression="none")
    return parquet_format.parse(File(Path(), buffer.getvalue().to_pybytes()))


def _chunks(files: list[Path], root: Path) -> Iterator[pa.Table]:
    schema = _flat_schema(files[0], root)
    for path in files[1:]:
        if set((other := _flat_schema(path, root)).names) != set(schema.names):
            raise InputError(f"{path} has other columns than {files[0]}. Move one of them away.")
        schema = pa.unify_schemas([schema, other], promote_options="permissive")
    for path in files:
        # Without a buffer, a whole row group is read at once.
        with parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            stored = [name for name in schema.names if name in file.schema_arrow.names]
            for part in file.iter_batches(CHUNK_ROWS, columns=stored, use_threads=False):
                columns = {name: [label] * len(part) for name, label in _labels(path, root).items()}
                columns |= dict(zip(part.schema.names, part.columns, strict=True))
                yield pa.table(columns).select(schema.names).cast(schema)


def _flat_schema(path: Path, root: Path) -> pa.Schema:
    stored = parquet.read_schema(path)
    fields = [
        # Or each object's rows would carry the names of all the others.
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in stored
        if not pa.types.is_nested(field.type)
    ]
    fields += [(name, pa.string()) for name in _labels(path, root) if name not in stored.names]
    return pa.schema(fields, stored.metadata)


def _labels(path: Path, root: Path) -> dict[str, str]:
    """The columns that a partitioned table keeps in folder names, such as band=g."""
    parts = (part.partition("=") for part in path.relative_to(root).parts[:-1])
    return {unquote(name): unquote(label) for name, equals, label in parts if equals}
