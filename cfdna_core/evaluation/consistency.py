"""How a correction changed a study's copy-number calls."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from ..data.study import Study
from ..scoring.scores import Scores
from .checking import STAGES
from .pairs import CALLS_ALIKE, paired_results

CHANGE = "after and before"  # the comparison of a corrected sample with itself


def compared_calls(study: Study, readouts: dict[str, Scores]) -> pd.DataFrame:
    """Paired results, by `comparison`: each corrected sample before and after, and at each `stage`
    each replicate beside its twin. A correction should leave tumours' calls as they were, or
    bring them closer to their replicates'."""
    changes, replicates, reference = [], [], readouts[study.reference]
    for domain, scores in readouts.items():
        is_control = study.is_control(domain)
        if scores.before:
            table = paired_results(scores.before, scores, scores.ids, scores.ids)
            changes.append(table.assign(domain=domain, comparison=CHANGE, is_control=is_control))
        own, twins = study.pairs(domain)
        for stage in STAGES if domain != study.reference and len(own) else ():
            ids = reference.ids[twins], scores.ids[own]
            table = paired_results(at_stage(reference, stage), at_stage(scores, stage), *ids)
            labels = {"comparison": f"replicate pairs, {stage}", "is_control": is_control[own]}
            replicates.append(table.assign(domain=domain, stage=stage, **labels))
    return pd.concat([*changes, *replicates] or [pd.DataFrame()], ignore_index=True)


def consistency(pairs: pd.DataFrame) -> pd.DataFrame:
    """Means by domain and comparison. A `_difference` is a distance, and best at 0."""
    keys, numbers = ["domain", "comparison"], ("tumour_fraction", "ploidy")
    table = pairs.reindex(columns=[*keys, *CALLS_ALIKE])
    for name in numbers:
        both = pairs.reindex(columns=[f"old_{name}", f"new_{name}"]).to_numpy()
        table[f"{name}_difference"] = np.abs(np.diff(both))
    groups = table.groupby(keys, sort=False)
    return groups.mean().assign(samples=groups.size()).reset_index()


def false_calls(study: Study, readouts: dict[str, Scores]) -> pd.DataFrame:
    """By domain and stage: the controls with a tumour call, those with any autosome beyond
    |z| = 3, and the share of their autosomes beyond it, which is nominally 0.27%."""
    rows = []
    for (domain, after), stage in product(readouts.items(), STAGES):
        scores, is_control = at_stage(after, stage), study.is_control(domain)
        calls, beyond = scores.copy_number, scores.beyond_limit.to_numpy(bool)[is_control]
        assert calls is not None
        tumours = (calls.tumour_fraction[is_control] > 0).sum()
        flagged = (beyond.any(axis=1).sum(), beyond.mean()) if beyond.size else (np.nan,) * 2
        rows.append((domain, stage, is_control.sum(), tumours, *flagged))
    columns = ["domain", "stage", "controls", "tumour_calls", "z_calls", "z_rate"]
    return pd.DataFrame(rows, columns=columns).set_index(["domain", "stage"])


def at_stage(scores: Scores, stage: str) -> Scores:
    """Samples that were not corrected are the same before and after."""
    return scores.stages.get(stage, scores)
