"""Limits that bound the time and memory spent on oversized or highly compressed input."""

MAX_LINE_LENGTH = 2**24
MAX_BATCH_CHARACTERS = 500_000

# Real tables compress by a factor of about 3 to 50.
_MAX_EXPANSION_RATIO = 200
_MIN_EXPANSION_LIMIT = 2**28


def check_expanded_size(file_name: str, *, file_size: int, expanded_size: int) -> None:
    """Reject a compressed file that expands far more than a real table does.

    file_name (str): The name to use in the error message.
    file_size (int): The compressed size in bytes.
    expanded_size (int): The decompressed size, or the part of it that has been read.
    RAISES (ValueError): If expanded_size exceeds both 256 MiB and 200 times file_size.
    """
    limit = max(_MIN_EXPANSION_LIMIT, _MAX_EXPANSION_RATIO * file_size)
    if expanded_size > limit:
        raise ValueError(
            f"{file_name} has {file_size:,} bytes and decompresses to more than the limit of "
            f"{limit:,}. If the file is intact, save its rows as uncompressed CSV."
        )
