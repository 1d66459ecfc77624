"""One new protocol beside the old one: its samples, scored under each option."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .. import parallel
from ..data.profiles import Profiles
from ..data.sheet import expected_fractions
from ..data.study import Study
from ..evaluation.pairs import paired_results, reported
from ..fitting.study_model import StudyModel
from ..scoring.copy_number.bins import evenly
from ..scoring.scores import Scores
from .criteria import FEWEST_PEOPLE
from .dilution import Dilution
from .series import MOST_TUMOURS, series_for
from .ways import BRIDGED, OLD, UNCORRECTED, Way, options_for, screened_controls

MOST_SCORED = 300  # of a protocol's controls, and of its others: a share is then good to 3 points
MIXTURES = 30  # at each step: their SD is then good to an eighth


def repeated(study: Study, domain: str) -> np.ndarray:
    """The rows whose specimen was run more than once on this protocol."""
    specimens = pd.Series(study.column(domain, "specimen"))
    return np.flatnonzero(specimens.duplicated(keep=False) & (specimens != ""))


class Bench:
    """`scores` and `dilutions` are by option. Rows are positions in the option's domain."""

    def __init__(self, model: StudyModel, domain: str) -> None:
        self.model, self.study, self.domain = model, model.study, domain
        self.options = options_for(model, domain)
        self._mixtures: dict[tuple[str, bytes], Profiles] = {}
        self.scores = self._for_each_option(self._score, "Scoring each option")
        # A library is judged among its own protocol's, or the bias would hide its own false calls.
        if (qc := self.scores[BRIDGED].qc) is not None:
            self.scores[UNCORRECTED] = self.scores[UNCORRECTED].under(qc)
        both = {model.reference: self.scores[OLD], domain: self.scores[BRIDGED]}
        self.series = series_for(model, domain, both)
        self.dilutions = self._for_each_option(self._dilution_of, "Diluting in silico")

    def ids(self, domain: str, rows: np.ndarray) -> pd.Index:
        return self.study.tables[domain].index[rows]

    def people(self, domain: str, ids: Any) -> np.ndarray:
        return self.study.people[domain][self.study.tables[domain].index.get_indexer(ids)]

    def controls(self, domain: str) -> np.ndarray:
        """All that are labelled so. A kit's false calls are among those that were set aside."""
        order, is_control = self.model.trial.screening.rows[domain], self.study.is_control(domain)
        rows = np.append(order, np.setdiff1d(np.arange(len(is_control)), order))
        rows = rows[is_control[rows]]
        return rows[evenly(len(rows), MOST_SCORED)]

    def blanks(self, option: str) -> np.ndarray:
        """The controls with a result. An odd one on the old protocol alone would lower the standard
        that the new is held to, so she counts only if the new protocol has her too."""
        domain, people = self.options[option].domain, self.study.people
        rows = self.controls(domain)
        is_shared = np.isin(people[domain][rows], people[self.domain][self.controls(self.domain)])
        rows = rows[is_shared | np.isin(rows, screened_controls(self.model, domain))]
        return rows[self.with_result(option, rows)]

    def results(self, scores: Scores) -> pd.DataFrame:
        """What the lab reports. For kinds without copy number, a sample is positive by the cancer
        score. Where her protocol has no cut-off of its own, the lab would keep the old one."""
        results, old = reported(scores), self.scores[OLD].cancer
        if scores.stated is not None and scores.stated["is_pregnant"].any():
            del results["tumour_fraction"]
        if "positive" in results and not scores.copy_number and old is not None:
            by_old = results["case_score"] > old["cut_off"].median()
            results["positive"] = results["positive"].fillna(by_old).astype(bool)
        return results

    def pairs(self, option: str) -> pd.DataFrame:
        """The replicates' paired results. No pair is left out for looking odd."""
        own, theirs = self.study.pairs(self.domain)
        ids = self.ids(self.model.reference, theirs), self.ids(self.domain, own)
        return paired_results(self.scores[OLD], self.scores[option], *ids, self.results)

    def dilution(
        self, option: Way, rows: np.ndarray, scores: Scores, steps: np.ndarray
    ) -> Dilution | None:
        """`rows` are the controls that give a result, and `scores` include theirs."""
        (domain, score), series = option, self.series
        if series is None or self.study.headcount(domain, rows) < FEWEST_PEOPLE:
            return None
        made_from = np.resize(evenly(len(rows), MIXTURES), MIXTURES)
        key = domain, rows.tobytes() + steps.tobytes()
        if key not in self._mixtures:  # the options of one protocol get the same mixtures
            controls = self.study.inputs[domain].rows(rows[made_from])
            self._mixtures[key] = series.mixed(self.model.corrector.lens, controls, steps)
        sources = np.tile(rows[made_from], len(steps))
        mixtures = series.score(score(domain, sources, self._mixtures[key], only="z_scores"))
        return Dilution(
            series.score(scores)[scores.ids.get_indexer(self.ids(domain, rows))],
            self.study.people[domain][rows],
            steps,
            mixtures.reshape(len(steps), -1),
            made_from,
        )

    def with_result(self, option: str, rows: np.ndarray) -> np.ndarray:
        """A mask of the rows that are reportable."""
        ids = self.ids(self.options[option].domain, rows)
        return reported(self.scores[option])["reportable"].loc[ids].to_numpy()

    def _for_each_option(self, work: Callable[[str], Any], message: str) -> dict[str, Any]:
        found = parallel.each(work, list(self.options), message, self.model.held_out.at_once)
        return dict(zip(self.options, found))

    def _score(self, option: str) -> Scores:
        (domain, score), (own, theirs) = self.options[option], self.study.pairs(self.domain)
        rows = [
            self.controls(domain),
            theirs if option == OLD else own,
            repeated(self.study, domain),
        ]
        rows.append(np.flatnonzero(expected_fractions(self.study.samples[domain]).notna()))
        # Whether a sample gives a result is asked of patients too, and tumours are diluted.
        others = np.flatnonzero(~self.study.is_control(domain))
        least = 0 if sum(map(len, rows)) else 1
        most = {BRIDGED: MOST_SCORED, OLD: MOST_TUMOURS}.get(option, least)
        return score(domain, np.unique(np.concatenate([*rows, others[evenly(len(others), most)]])))

    def _dilution_of(self, option: str) -> Dilution | None:
        if self.series is None or self.scores[option].comparable_z is None:
            return None
        way, scores = self.options[option], self.scores[option]
        return self.dilution(way, self.blanks(option), scores, self.series.steps)
