"""An exact search index over encoded texts, queried by text or by structure."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched, groupby
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span

from ...features.doc_data.encoding import collect_records
from ...features.doc_data.word_vector_cache import get_word_vectors
from ...pipeline.texts import Text, check_iterable
from ...serialization import read_array, read_content, write_content
from ...validation import check_flags, check_int, check_number, normalize_index_id
from ...vsa.encoding import sum_feature_vectors, weight_features
from ...vsa.hashing import hash_role
from ...vsa.records import FeatureRecords
from ...vsa.space import Space
from ..encoders import get_encoder
from ..projection import project_batches
from ..terms.rows import TermRows
from .filters import RequiredFeature, Where, compute_filter_keys, encode_filter, parse_where
from .searcher import Duplicate, Hit, Searcher
from .segments import Id, IndexSegment
from .store import SegmentStore, merge_views

_BATCH_SIZE = 500
_FILE_KIND = "index"


class _StoredIndex(NamedTuple):
    space: Space
    weighted: bool
    role_hashes: set[int]
    segment: IndexSegment


class Index:
    """An in-memory search index that stores the features of texts, but not the texts.

    It may be searched while another thread edits it.

    nlp (Language): The pipeline that encodes strings. They leave no trace in its vocabulary.
    encoder (str): The name of the pipeline's encoder.
    weighted (bool): Whether features are weighted by the statistics of the indexed texts, such
        as IDF. If False, a cosine is that of the two texts' hypervectors.
    RAISES (ValueError): If the pipeline has no such encoder.
    """

    def __init__(self, nlp: Language, encoder: str = "hdspace", *, weighted: bool = True) -> None:
        check_flags(weighted=weighted)
        self.nlp = nlp
        self.encoder = encoder
        self._encoder = get_encoder(nlp, encoder)
        self.space = self._encoder.space
        self._weighted = weighted
        self._store = SegmentStore()
        self._role_hashes: set[int] = set()
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()

    @property
    def weighted(self) -> bool:
        """Whether features are weighted by the statistics of the indexed texts."""
        return self._weighted

    def __len__(self) -> int:
        return len(self._store)

    def __contains__(self, id_: Id) -> bool:
        return id_ in self._store

    def add(self, texts: Iterable[Text], ids: Iterable[Id]) -> None:
        """Add texts. A call that fails changes nothing.

        texts (Iterable[str | Doc | Span]): Strings, or encoded Docs or Spans.
        ids (Iterable[str | int]): One id per text. A text with the same id is replaced. The
            integer 7 and the string "7" are different ids.
        RAISES (TypeError): If `texts` or `ids` is a single value, or a text has another type.
        RAISES (ValueError): If an id is invalid or repeated, the counts differ, or a Doc was not
            encoded with this encoder's settings.
        """
        check_iterable("texts", texts)
        if isinstance(ids, str | Integral):
            raise TypeError(f"ids must be iterable over ids, got {ids!r:.60}. Put it in a list.")
        ids = _normalize_ids(ids)
        if repeated_ids := [id_ for id_, count in Counter(ids).items() if count > 1]:
            raise ValueError(f"ids must be distinct, got {repeated_ids[0]!r:.60} more than once.")
        word_vectors = get_word_vectors(self.space, self.nlp.vocab)
        segments = []
        role_hashes: set[int] = set()
        text_count = 0
        for records in self._read_weighted_records(texts):
            segment = IndexSegment(
                ids=ids[text_count : text_count + len(records)],
                vectors=sum_feature_vectors(self.space, records, word_vectors).vectors,
                terms=TermRows.from_records(self.space, records, word_vectors),
            )
            segments.append(segment)
            # Equal roles come in runs, so only the first of each run is converted.
            roles = records.items["role"]
            role_hashes.update(roles[np.diff(roles, prepend=-1) != 0].tolist())
            text_count += len(records)
        if text_count != len(ids):
            raise ValueError(f"Got {text_count} texts and {len(ids)} ids. Give one id per text.")
        if segments:
            segment = IndexSegment.concatenate(segments)
            with self._lock:
                self._role_hashes |= role_hashes
                self._store.append_segment(segment)
                self._searcher = None

    def remove(self, ids: Iterable[Id] | Id) -> None:
        """Remove texts. A call that fails changes nothing.

        ids (Iterable[str | int] | str | int): One id or several.
        RAISES (KeyError): If an id is not in the index.
        RAISES (ValueError): If an id is neither a string nor an integer.
        """
        ids = _normalize_ids([ids] if isinstance(ids, str | int | Integral) else ids)
        with self._lock:
            if unknown_ids := [id_ for id_ in ids if id_ not in self._store]:
                raise KeyError(f"The index has no ids {unknown_ids[:5]}. Check with `id in index`.")
            self._store.remove_rows(ids)
            self._searcher = None

    def search(
        self, text: Text | None = None, *, where: Where | None = None, k: int = 10
    ) -> list[Hit]:
        """Find the texts that are most similar to a query, exactly.

        text (str | Doc | Span | None): The query. If None, the texts that match `where` are
            ranked by the cosine of their hypervectors to the sum of its features.
        where (Mapping[str, str | Sequence[str]] | None): Roles, and the symbols that a text must
            have in them.
        k (int): The maximum number of hits.
        RETURNS (list[Hit]): (id, cosine) tuples, by descending cosine.
        RAISES (TypeError): If `text` has another type.
        RAISES (ValueError): If there is no query, `where` or `k` is invalid, or a Doc was not
            encoded with this encoder's settings.
        """
        check_int("k", k, 1)
        features = self._parse_filter(where)
        if text is not None:
            return self._search_texts([text], features, k)[0]
        if not features:
            raise ValueError("The query is empty. Give text, where={role: symbol}, or both.")
        searcher = self._get_searcher()
        masks = searcher.match_keys(compute_filter_keys(features))
        return searcher.search_vectors(encode_filter(self.space, features), masks, k)[0]

    def search_batch(
        self, texts: Iterable[Text], k: int = 10, *, where: Where | None = None
    ) -> list[list[Hit]]:
        """Search for many texts, faster than with one call each and on one state of the index.

        texts (Iterable[str | Doc | Span]): The queries.
        k (int): The maximum number of hits per query.
        where (Mapping[str, str | Sequence[str]] | None): A filter for all queries, as in `search`.
        RETURNS (list[list[Hit]]): What `search` returns for each text.
        RAISES (TypeError): If `texts` is a single text, or a text has another type.
        RAISES (ValueError): If `where` or `k` is invalid, or a Doc was not encoded with this
            encoder's settings.
        """
        check_iterable("texts", texts)
        check_int("k", k, 1)
        return self._search_texts(texts, self._parse_filter(where), k)

    def find_duplicates(self, threshold: float = 0.9) -> list[Duplicate]:
        """Find every pair of indexed texts whose cosine reaches a threshold, exactly.

        threshold (float): The minimum cosine, from 0.01 to 1. A lower one takes longer.
        RETURNS (list[Duplicate]): (first_id, second_id, cosine) tuples, by descending cosine.
            Each pair occurs once. A text without features is in no pair.
        RAISES (ValueError): If `threshold` is out of range, or more than 4,194,304 pairs reach it.
        """
        check_number("threshold", threshold, 0.01, 1)
        return self._get_searcher().find_duplicates(float(threshold))

    def export(self, width: int) -> tuple[list[Id], np.ndarray]:
        """Project the unweighted hypervectors to dense unit vectors, as `similarity.export` does.

        width (int): The number of dimensions, from 16 to 65536.
        RETURNS (tuple[list[str | int], np.ndarray]): The ids, and one float32 row for each.
        RAISES (ValueError): If `width` is out of range, or the result would exceed 4 GiB.
        """
        segment = merge_views(self._get_searcher().views)
        return list(segment.ids), project_batches([(self.space, segment.vectors)], width)

    def to_disk(self, path: str | Path) -> None:
        """Write the index to one file, which is replaced atomically and omits removed texts.

        path (str | Path): The file's path.
        """
        searcher = self._get_searcher()
        with self._lock:
            role_hashes = np.array(sorted(self._role_hashes), "<u4")
        content = {
            "space": self.space.json,
            "weighted": searcher.weighted,
            "roles": role_hashes.tobytes(),
            **merge_views(searcher.views).to_dict(weighted=searcher.weighted),
        }
        write_content(Path(path), _FILE_KIND, content)

    def from_disk(self, path: str | Path) -> Self:
        """Replace the contents and the `weighted` setting with those of a file.

        path (str | Path): A file that `to_disk` wrote.
        RETURNS (Index): This index.
        RAISES (ValueError): If the file is damaged, or was built with other encoder settings.
        """
        stored = read_content(Path(path), _FILE_KIND, _parse_content)
        if stored.space != self.space:
            raise ValueError(
                f"{path} was built with other settings than the encoder {self.encoder!r} has "
                f"({self.space.describe_differences(stored.space)}). Load the pipeline that it was "
                "built with, or add the texts to a new index."
            )
        store = SegmentStore()
        store.append_segment(stored.segment)
        with self._lock:
            self._weighted = stored.weighted
            self._role_hashes = stored.role_hashes
            self._store = store
            self._searcher = None
        return self

    def _get_searcher(self) -> Searcher:
        with self._lock:
            if self._searcher is None:
                views = self._store.get_views()
                self._searcher = Searcher(self.space, views, weighted=self._weighted)
            return self._searcher

    def _search_texts(
        self, texts: Iterable[Text], features: list[RequiredFeature], k: int
    ) -> list[list[Hit]]:
        searcher = self._get_searcher()
        masks = searcher.match_keys(compute_filter_keys(features))
        word_vectors = get_word_vectors(self.space, self.nlp.vocab)
        hits_by_query = []
        for records in self._read_weighted_records(texts):
            if searcher.weighted:
                terms = TermRows.from_records(self.space, records, word_vectors)
                hits_by_query += searcher.search_terms(terms, masks, k)
            else:
                vectors = sum_feature_vectors(self.space, records, word_vectors).vectors
                hits_by_query += searcher.search_vectors(vectors, masks, k)
        return hits_by_query

    def _read_weighted_records(self, texts: Iterable[Text]) -> Iterator[FeatureRecords]:
        """Yield batches of records. Docs and Spans keep the features they were encoded with."""
        if self._encoder.space != self.space:
            raise ValueError(
                f"The encoder {self.encoder!r} changed after the index was created "
                f"({self.space.describe_differences(self._encoder.space)}). Create a new index."
            )
        word_vectors = get_word_vectors(self.space, self.nlp.vocab)
        for is_encoded, group in groupby(texts, lambda text: isinstance(text, Doc | Span)):
            batches: Iterator[FeatureRecords]
            if is_encoded:
                batches = map(self._collect_records, batched(group, _BATCH_SIZE, strict=False))
            else:
                batches = (batch.records for batch in self._encoder.read_records(group))
            for records in batches:
                yield weight_features(self.space, records, word_vectors).records

    def _collect_records(self, items: Any) -> FeatureRecords:
        return collect_records(
            items,
            encoder_name=self.encoder,
            expected_space=self.space,
            space_source="the index has",
        ).records

    def _parse_filter(self, where: Where | None) -> list[RequiredFeature]:
        """Parse `where`, and warn about each role that no text has, which is usually a typo."""
        features = parse_where(where)
        for role in dict.fromkeys(feature.role for feature in features):
            if len(self._store) and hash_role(role) not in self._role_hashes:
                warnings.warn(
                    f"No text in the index has the role {role!r}. The encoder's `features(doc)` "
                    "lists the roles of a text.",
                    stacklevel=3,
                )
        return features


def _parse_content(content: dict[str, Any]) -> _StoredIndex:
    space = Space.from_json(content["space"])
    # Format 1 has neither this key nor the term values that weighting needs.
    weighted = content.get("weighted", False)
    check_flags(weighted=weighted)
    return _StoredIndex(
        space=space,
        weighted=weighted,
        role_hashes=set(read_array(content["roles"], "<u4").tolist()),
        segment=IndexSegment.from_dict(content, space, weighted=weighted),
    )


def _normalize_ids(ids: Iterable[object]) -> list[Id]:
    return [normalize_index_id(f"ids[{index}]", id_) for index, id_ in enumerate(ids)]
