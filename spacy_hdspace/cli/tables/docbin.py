"""Reading `.spacy` files: each Doc's text, its `cats`, and one column for each context key."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

from spacy.tokens import DocBin
from spacy.vocab import Vocab

from ...features.doc_data.context import get_context
from .limits import check_expanded_size
from .table import Row, Table, iter_row_batches

# A block of this size decompresses to at most about 64 MiB.
_BLOCK_SIZE = 2**16


def read_docbin_table(path: Path) -> Table:
    """Read a DocBin.

    path (Path): The file.
    RETURNS (Table): The columns "text", "label" (the `cats` dict, or None) and the context keys.
    RAISES (ValueError): If the file is corrupt or decompresses beyond the limit.
    """
    data = path.read_bytes()
    corrupt_file_error = ValueError(
        f"{path.name} is corrupt or is not a .spacy file. Create it again, or pass --format."
    )
    try:
        _check_decompressed_size(path.name, data)
    except zlib.error as error:
        raise corrupt_file_error from error
    try:
        docs = DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab())
        records = [(doc.text, doc.cats or None, get_context(doc)) for doc in docs]
    except (ValueError, TypeError, LookupError) as error:
        raise corrupt_file_error from error
    keys = sorted({*context for _, _, context in records})
    rows = ([text, cats, *map(context.get, keys)] for text, cats, context in records)
    return Table(
        path=path,
        format="spacy",
        header=["text", "label", *keys],
        read_batches=partial(iter_row_batches, cast(Iterator[Row], rows)),
        has_fixed_header=True,
    )


def _check_decompressed_size(file_name: str, data: bytes) -> None:
    """Measure the data in bounded memory, because DocBin decompresses it in one call."""
    decompressor = zlib.decompressobj()
    expanded_size = 0
    for start in range(0, len(data), _BLOCK_SIZE):
        expanded_size += len(decompressor.decompress(data[start : start + _BLOCK_SIZE]))
        check_expanded_size(file_name, file_size=len(data), expanded_size=expanded_size)
        if decompressor.eof:
            break
