"""Unique ids for examples whose ids are derived from their content."""

import re
from collections.abc import Container, Iterable, Sequence

# A content hash, with the suffix that distinguishes repeated content.
_CONTENT_ID_PATTERN = re.compile(r"(#[0-9a-f]{16})(\+\d+)?")


def make_unique_ids(requested_ids: Iterable[str], existing_ids: Container[str]) -> list[str]:
    """Rename repeats of an id to ID+1, ID+2, ..., so that each is a separate example.

    requested_ids (Iterable[str]): The ids to make unique.
    existing_ids (Container[str]): Ids that are already in use.
    RETURNS (list[str]): One unused id per requested id.
    """
    ids = []
    next_suffixes: dict[str, int] = {}
    for id_ in requested_ids:
        suffix = next_suffixes.get(id_, 0)
        while (candidate := f"{id_}+{suffix}" if suffix else id_) in existing_ids:
            suffix += 1
        next_suffixes[id_] = suffix + 1
        ids.append(candidate)
    return ids


def resolve_id_conflicts(ids: Sequence[str], existing_ids: Iterable[str]) -> list[str]:
    """Rename the content ids of a shard that another shard also uses.

    ids (Sequence[str]): The ids of the shard to add.
    existing_ids (Iterable[str]): The ids of the shards merged so far.
    RETURNS (list[str]): `ids`, with a new suffix on each conflicting content id.
    RAISES (ValueError): If both shards use an id that the user supplied.
    """
    existing = set(existing_ids)
    content_hashes = []
    for id_ in filter(existing.__contains__, ids):
        if not (match := _CONTENT_ID_PATTERN.fullmatch(id_)):
            raise ValueError(
                f"Both classifiers have an example with the id {id_!r}. Use distinct ids in each "
                "shard, or forget the shared examples in one."
            )
        content_hashes.append(match[1])
    renamed = iter(make_unique_ids(content_hashes, existing.union(ids)))
    return [next(renamed) if id_ in existing else id_ for id_ in ids]
