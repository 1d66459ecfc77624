"""What the Upload page points out about a project before anything is fitted."""

from __future__ import annotations

from contextlib import suppress

import pandas as pd

from ..data.study import Study
from ..errors import InputError, counted, listing
from .project import Project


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


def lacking_kinds(studies: dict[str, Study]) -> list[str]:
    everybody = {label: pd.concat(study.samples).index for label, study in studies.items()}
    anybody = pd.concat([pd.Series(0, ids) for ids in everybody.values()]).index.unique()
    return [
        f"{counted(len(lacking), 'sample')} without {label}: "
        f"{listing(lacking.get_level_values(1), 20)}."
        for label, ids in everybody.items()
        if len(lacking := anybody.difference(ids, sort=False))
    ]


def sheet_columns(project: Project) -> list[str]:
    """Those of the sheet, and the label columns of the tables; none of what cannot be read."""
    columns: list[str] = []
    with suppress(InputError):
        sheets = [
            project.sheet,
            *(t.info for x in project.labels for t in project.tables(x).values()),
        ]
        columns = [str(name) for sheet in sheets if sheet is not None for name in sheet]
    return list(dict.fromkeys(columns))
