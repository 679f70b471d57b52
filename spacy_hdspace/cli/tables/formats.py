"""Format names and the file suffixes that select them."""

from pathlib import Path

WORKBOOK_FORMATS = ("xlsx", "xlsm", "xls", "xlsb", "ods")
BINARY_FORMATS = (*WORKBOOK_FORMATS, "parquet", "spacy")
STDOUT_FORMATS = ("csv", "tsv", "jsonl", "json")
INPUT_FORMATS = (*STDOUT_FORMATS, *BINARY_FORMATS, "fasttext", "trec", "lines")

_FORMAT_BY_SUFFIX = frozendict(
    {f".{name}": name for name in (*STDOUT_FORMATS, *BINARY_FORMATS)}
    | {".tab": "tsv", ".ndjson": "jsonl", ".label": "trec"}
)


def is_gzip_path(path: Path | None) -> bool:
    """Return whether the file name ends in .gz."""
    return path is not None and path.suffix.lower() == ".gz"


def get_suffix_format(path: Path) -> str | None:
    """Return the format that the suffix selects, ignoring a final .gz, or None."""
    uncompressed_path = path.with_suffix("") if is_gzip_path(path) else path
    return _FORMAT_BY_SUFFIX.get(uncompressed_path.suffix.lower())


def get_output_format(path: Path) -> str:
    """Return the format in which to write a file.

    path (Path): The output file.
    RETURNS (str): The format that its suffix selects.
    RAISES (ValueError): If that format cannot be written.
    """
    output_format = get_suffix_format(path) or ""
    is_binary = output_format in ("xlsx", "xlsm", "parquet") and not is_gzip_path(path)
    if output_format not in STDOUT_FORMATS and not is_binary:
        raise ValueError(
            "The output file must end in .csv, .tsv, .jsonl or .json (each optionally followed by "
            f".gz), .xlsx, .xlsm or .parquet, got {path.name!r}. Rename it, or pass --to."
        )
    return output_format
