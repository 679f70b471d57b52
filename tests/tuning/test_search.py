"""The coordinate search, on simulated scores and a simulated clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from spacy_hdspace.tuning import search
from spacy_hdspace.tuning.candidates import Parameter, SearchSpace
from spacy_hdspace.tuning.scores import RatioScore, Scores
from spacy_hdspace.tuning.search import CoordinateSearch

PARAMETERS = [Parameter(name, is_family=True) for name in "abcdefgh"]
SPACE = SearchSpace(
    baseline=frozendict.fromkeys(PARAMETERS, 0),
    grids=dict.fromkeys(PARAMETERS, (-2, -1, 0, 1, 2)),
)


def make_scores(objective, metric):
    return Scores(*(RatioScore(values, np.ones(len(values))) for values in (metric, objective)))


def make_evaluator(optimum, *, metric_sign=1):
    rng = np.random.default_rng(0)

    def evaluate(candidate):
        distance = sum(abs(candidate[key] - value) for key, value in zip(PARAMETERS, optimum))
        values = rng.normal(-distance, 1, 200)
        return make_scores(values, metric_sign * values)

    return evaluate


def test_search_reaches_optimum_in_both_directions():
    optimum = [2, -2, 0, 1, -1, 0, 0, 0]
    result = CoordinateSearch(SPACE, make_evaluator(optimum), timeout=1000).run_search()
    assert list(result.candidate.values()) == optimum
    assert not result.timed_out


def test_better_objective_with_worse_metric_retains_baseline():
    evaluate = make_evaluator([1] * 8, metric_sign=-1)
    assert CoordinateSearch(SPACE, evaluate, timeout=1000).run_search().candidate == SPACE.baseline


def test_pure_noise_is_rarely_accepted():
    rng = np.random.default_rng(0)

    def evaluate(candidate):
        values = rng.normal(size=100)
        return make_scores(values, values)

    results = [CoordinateSearch(SPACE, evaluate, timeout=1000).run_search() for _ in range(200)]
    assert np.mean([result.candidate != SPACE.baseline for result in results]) < 0.1


@pytest.mark.parametrize(("timeout", "evaluation_count"), [(0, 0), (15, 1), (45, 4)])
def test_search_ends_before_timeout(monkeypatch, timeout, evaluation_count):
    durations = []
    monkeypatch.setattr(search, "time", SimpleNamespace(monotonic=lambda: sum(durations)))
    evaluate = make_evaluator([2] * 8)

    def evaluate_slowly(candidate):
        durations.append(10)
        return evaluate(candidate)

    result = CoordinateSearch(SPACE, evaluate_slowly, timeout).run_search()
    assert len(durations) == evaluation_count
    assert result.timed_out
    assert sum(result.candidate.values()) == result.candidate_count == max(evaluation_count - 1, 0)
