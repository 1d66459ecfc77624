"""What the Upload page points out about a project before anything is fitted."""

from __future__ import annotations

import pandas as pd

from ..data.matching import find_matches
from ..data.profiles import Profiles
from ..data.study import Study
from ..errors import ConfoundingError, counted, listing
from ..options import CONFOUNDED
from .project import Project


def overview(study: Study) -> pd.DataFrame:
    """Samples by domain and condition, with the replicate pairs."""
    table = study.cross_table() if study.has_conditions else pd.DataFrame(index=study.domains)
    table = table.assign(**{"all samples": [len(rows) for rows in study.tables.values()]})
    pairs = {domain: len(study.pairs(domain)[0]) for domain in study.sources}
    if any(pairs.values()):
        table["replicate pairs"] = pd.Series(pairs, dtype="Int64")
    return table.rename_axis("domain")


def has_open_scale(record: Profiles) -> bool:
    """Whether bins hold negative values, and neither their format nor the user has said why."""
    is_unsaid = record.log2 is None and record.kind in (None, "coverage")
    return is_unsaid and record.features.bins is not None and bool((record.values < 0).any())


def unknown_domains(project: Project) -> list[str]:
    """The domains in use that the saved model lacks."""
    return [domain for domain in project.samples.domains if domain not in project.model.domains]


def confounded_choices(study: Study) -> list[str]:
    """Keeping a domain uncorrected is no remedy where it is the reference that lacks controls."""
    try:
        find_matches(study.with_options(confounded="keep"))
    except ConfoundingError:
        return [choice for choice in CONFOUNDED.choices if choice != "keep"]
    return list(CONFOUNDED.choices)


def shared_ids(study: Study) -> int:
    """How many ids of the other domains are in the reference too."""
    reference = study.tables[study.reference].index
    return sum(int(study.tables[domain].index.isin(reference).sum()) for domain in study.sources)


def lacking_kinds(studies: dict[str, Study]) -> list[str]:
    sheets = {label: pd.concat(study.samples) for label, study in studies.items()}
    anybody = pd.concat(sheets.values()).index.unique()
    return [
        f"{counted(len(lacking), 'sample')} without {label}: "
        f"{listing(lacking.get_level_values(1), 20)}."
        for label, sheet in sheets.items()
        if len(lacking := anybody.difference(sheet.index, sort=False))
    ]
