"""Detection within domains: each case against her own domain's controls, so that recognising a
protocol earns nothing. This is known as a covariate-adjusted ROC curve."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...numerics import roc
from .participants import MIN_SCORED, Participants

# Two folds each train the other's detector, so a chance pattern is counted twice. Resampling the
# scores sees it once, and misses up to half of the variance. A test measures the coverage.
WIDENING = np.sqrt(2)


class WithinDomains:
    """Of these cases, those whose domain has enough of them and of controls."""

    def __init__(self, participants: Participants, cases: np.ndarray) -> None:
        self.is_case = participants.is_case
        rows = (
            (participants.domain == domain) & (cases | participants.is_control)
            for domain in participants.study.domains
        )
        self.domains = [each for each in rows if participants.has_both(each, MIN_SCORED)]
        self.cases = [int(self.is_case[each].sum()) for each in self.domains]

    def interval(self, scores: np.ndarray, draws: np.ndarray) -> dict[str, float]:
        """The AUROC, in which a domain counts by its cases."""
        found = [
            roc.metrics(scores[rows], self.is_case[rows], draws[:, rows])["AUROC"]
            for rows in self.domains
        ]
        means = np.ma.filled(np.ma.average(np.ma.masked_invalid(found), 0, self.cases), np.nan)
        return roc.with_interval((means[0] + WIDENING * (means - means[0])).clip(0, 1))

    def curve(self, scores: np.ndarray) -> pd.DataFrame:
        """From the share of her domain's controls that outscore each case."""
        shares = [
            (scores[rows & ~self.is_case] > scores[rows & self.is_case, None]).mean(axis=1)
            for rows in self.domains
        ]
        rates = np.sort(np.concatenate(shares))
        found = np.arange(len(rates) + 1) / len(rates)
        return pd.DataFrame(
            {"false_positive_rate": [0, *rates.repeat(2), 1], "sensitivity": found.repeat(2)}
        )


def auroc_of_domains(participants: Participants) -> float:
    """What a pooled AUROC gives to a detector that knows nothing but each sample's domain."""
    is_case = pd.Series(participants.is_case[participants.is_known])
    shares = is_case.groupby(participants.domain[participants.is_known]).transform("mean")
    return roc.auc(shares.to_numpy(), is_case.to_numpy())
