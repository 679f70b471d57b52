"""Coordinate search under a timeout, and the test that its result must pass."""

import time
from collections.abc import Callable
from typing import NamedTuple

from scipy.special import stdtrit

from .candidates import Candidate, Parameter, SearchSpace
from .scores import Scores, compute_gain

# The false acceptance rate, which is divided among the candidates (Bonferroni correction).
_SIGNIFICANCE_LEVEL = 0.1
# The gains, in standard errors, that a step needs in the objective and the result in the metric.
_MIN_STEP_GAIN = 1.0
_MIN_METRIC_GAIN = 1.0


class SearchResult(NamedTuple):
    """The chosen candidate, and how many besides the baseline were evaluated."""

    candidate: Candidate
    candidate_count: int
    timed_out: bool


class CoordinateSearch:
    """Moves one parameter at a time along its grid, while the objective improves.

    space (SearchSpace): The baseline and the grids.
    evaluate (Callable[[Candidate], Scores]): Scores a candidate, always on the same units.
    timeout (float): Seconds from now. An evaluation starts only if it would end in time, at the
        duration of the previous one.
    """

    def __init__(
        self, space: SearchSpace, evaluate: Callable[[Candidate], Scores], timeout: float
    ) -> None:
        self._space = space
        self._evaluate = evaluate
        self._deadline = time.monotonic() + timeout
        self._last_duration = 0.0
        self._timed_out = False
        self._scores: dict[Candidate, Scores] = {}
        # The accepted candidates. The last is the current one.
        self._path = [space.baseline]

    def run_search(self) -> SearchResult:
        """Search until no step improves or the time ends, and test the result."""
        has_moved = self._evaluate_in_time(self._space.baseline)
        while has_moved and not self._timed_out:
            path_length = len(self._path)
            for parameter in self._space.grids:
                if not self._move_parameter(parameter, step=1):
                    self._move_parameter(parameter, step=-1)
            has_moved = len(self._path) > path_length
        candidate_count = max(len(self._scores) - 1, 0)
        best = self._path[-1]
        if len(self._path) > 1 and not self._is_significant(best, candidate_count):
            best = self._space.baseline
        return SearchResult(best, candidate_count, self._timed_out)

    def _move_parameter(self, parameter: Parameter, step: int) -> bool:
        """Take steps along the grid while they improve, and return whether any did."""
        grid = self._space.grids[parameter]
        path_length = len(self._path)
        index = grid.index(self._path[-1][parameter]) + step
        while 0 <= index < len(grid):
            current = self._path[-1]
            candidate = current | {parameter: grid[index]}
            if not self._evaluate_in_time(candidate):
                break
            gain = compute_gain(self._scores[candidate].objective, self._scores[current].objective)
            if not gain.exceeds_noise(_MIN_STEP_GAIN):
                break
            self._path.append(candidate)
            index += step
        return len(self._path) > path_length

    def _evaluate_in_time(self, candidate: Candidate) -> bool:
        """Score a candidate unless it has a score, and return whether it now has one."""
        if candidate not in self._scores:
            start = time.monotonic()
            if start + self._last_duration >= self._deadline:
                self._timed_out = True
                return False
            self._scores[candidate] = self._evaluate(candidate)
            self._last_duration = time.monotonic() - start
        return True

    def _is_significant(self, candidate: Candidate, candidate_count: int) -> bool:
        scores = self._scores[candidate]
        baseline = self._scores[self._space.baseline]
        degrees_of_freedom = len(scores.objective.numerators) - 1
        critical_value = stdtrit(degrees_of_freedom, 1 - _SIGNIFICANCE_LEVEL / candidate_count)
        objective_gain = compute_gain(scores.objective, baseline.objective)
        metric_gain = compute_gain(scores.metric, baseline.metric)
        return objective_gain.exceeds_noise(critical_value) and metric_gain.exceeds_noise(
            _MIN_METRIC_GAIN
        )
