"""One blood draw with its ordinary result, in a form that is quick to measure again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..copy_number.panel import Panel
from ..scores import Scores

ESTIMATES = [
    *("bin_noise", "leverage"),
    *("tumour_fraction", "tumour_fraction_low", "tumour_fraction_high", "detection_limit"),
]


@dataclass(frozen=True, eq=False)
class Draw:
    sample: str
    domain: str
    panel: Panel
    change: np.ndarray  # of each autosomal bin's coverage, from two copies; NaN without data
    stretches: np.ndarray  # records: the autosomal rows of `CopyNumber.stretches`
    noise: float  # its SD in a typical bin
    leverage: float  # the share that the error of its library bias adds to every variance

    fraction: float  # 0 where no tumour is called
    low: float
    high: float
    limit: float
    finding: str
    sex: str
    stated_sex: str
    qc_status: str
    qc_finding: str
    failed: bool


def draws_of(scores: Scores, domain: str, panel: Panel) -> Iterator[Draw]:
    calls, qc, stated = scores.copy_number, scores.qc, scores.stated
    assert calls is not None and qc is not None and stated is not None
    stretches = calls.stretches[calls.stretches["chromosome"] != "X"]
    starts = np.searchsorted(scores.ids.get_indexer(stretches.index), range(1, len(scores.ids)))

    for sample, *rest in zip(
        scores.ids,
        np.exp2(calls.log_ratios.to_numpy(float)) - 1,
        np.split(np.asarray(stretches.to_records(index=False)), starts),
        *calls.estimates[ESTIMATES].to_numpy().T,
        scores.findings["finding"],
        calls.sex["sex"],
        stated["sex"].mask(stated["is_pregnant"], ""),  # which may be the fetus's
        qc["status"],
        qc["finding"],
        calls.failed,
    ):
        yield Draw(sample, domain, panel, *rest)
