"""What the Upload page points out about a project before anything is fitted."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..data.sheet import sexes, stage_numbers
from ..data.study import Study
from ..errors import counted, listing

# What is compared between domains, the difference worth a remark, and how it is written.
MAKE_UP = (
    ("The share of women among controls", 0.2, "{:.0%}"),
    ("The controls' median age", 8, "{:.0f}"),
    ("The share of stage III and IV among cases", 0.2, "{:.0%}"),
)


def overview(study: Study) -> pd.DataFrame:
    """Samples by domain and condition, with the replicate pairs."""
    table = study.cross_table() if study.has_conditions else pd.DataFrame(index=study.domains)
    table = table.assign(**{"all samples": [len(rows) for rows in study.tables.values()]})
    pairs = {domain: len(study.pairs(domain)[0]) for domain in study.sources}
    if any(pairs.values()):
        table["replicate pairs"] = pd.Series(pairs, dtype="Int64")
    return table.rename_axis("domain")


def conditions(study: Study) -> list[str]:
    found = (label for domain in study.domains for label in study.column(domain, "condition"))
    return [label for label in dict.fromkeys(found) if label]


def shared_ids(study: Study) -> int:
    """How many ids of the other domains are in the reference too."""
    reference = study.tables[study.reference].index
    return sum(int(study.tables[domain].index.isin(reference).sum()) for domain in study.sources)


def imbalances(study: Study) -> list[str]:
    """Differences in sex, age or stage, which a correction could mistake for the protocol."""
    reference = _make_up(study, study.reference)
    return [
        f"{what} is {form.format(ours)} in '{domain}' and {form.format(theirs)} in "
        f"'{study.reference}'."
        for domain in study.sources
        for (what, limit, form), ours, theirs in zip(MAKE_UP, _make_up(study, domain), reference)
        if abs(ours - theirs) >= limit
    ]


def lacking_kinds(studies: dict[str, Study]) -> list[str]:
    everybody = {label: pd.concat(study.samples).index for label, study in studies.items()}
    anybody = pd.concat([pd.Series(0, ids) for ids in everybody.values()]).index.unique()
    return [
        f"{counted(len(lacking), 'sample')} without {label}: "
        f"{listing(lacking.get_level_values(1), 20)}."
        for label, ids in everybody.items()
        if len(lacking := anybody.difference(ids, sort=False))
    ]


def _make_up(study: Study, domain: str) -> list[float]:
    is_control = study.is_control(domain)
    sex = pd.Series(sexes(study.column(domain, "sex"))[is_control]).map(
        {"female": 1.0, "male": 0.0}
    )
    age = pd.to_numeric(
        pd.Series(study.column(domain, "age")[is_control]), errors="coerce"
    ).dropna()
    late = pd.Series(stage_numbers(study.column(domain, "stage"))).replace(0, np.nan).dropna() >= 3
    return [sex.mean(), age.median() if len(age) else np.nan, late.mean()]
