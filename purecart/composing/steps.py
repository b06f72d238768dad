"""The candidates of one node: the propose and select steps, applied to one dataset."""

import numpy as np

from purecart.composing.listing import CandidateTable, iter_candidate_tables
from purecart.data import Dataset
from purecart.growth import Candidates, Strategy
from purecart.growth.pipeline import StepResult, rate_candidates
from purecart.growth.start import start_serial_growth


def candidates(strategy: Strategy, data: Dataset) -> CandidateTable:
    """Return the questions that `strategy` proposes for `data`, as its select steps rate them.

    With `Search`, that is the best question on each column that has one. Stopping rules and refine
    steps are not applied.

    >>> import purecart as pc
    >>> pc.candidates(pc.c45(), pc.dataset(pc.datasets.weather(), target="play"))
    question                      gain  split info     merit
    outlook (3 branches)        0.2467       1.577    0.1564  <- best
    humidity = high             0.1518           1    0.1518
    windy = FALSE              0.04813      0.9852         -  at_least_average_gain
    temperature (3 branches)   0.02922       1.557         -  at_least_average_gain
    """
    frontier = start_serial_growth(strategy, data)
    if not len(frontier):
        return CandidateTable((), None, data.schema)
    results: list[StepResult] = []
    rated = rate_candidates(strategy, frontier, results.append)
    is_proposed, ruled_out_by = np.ones(rated.merit.shape, bool), dict[int, object]()
    for field, step, remaining in results:
        assert isinstance(remaining, Candidates)
        if field == "propose":
            is_proposed = remaining.merit > -np.inf
        for index in np.flatnonzero(is_proposed & (remaining.merit == -np.inf)).tolist():
            ruled_out_by.setdefault(index, step)
    return next(iter_candidate_tables(rated, is_proposed, ruled_out_by))
