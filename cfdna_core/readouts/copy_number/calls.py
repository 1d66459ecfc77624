"""Copy number and z-scores for a whole study, before and after correction."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...data.profiles import TableLike
from ...data.study import Study
from ...errors import InputError, listing
from ...progress import SILENT, Progress
from .bins import GenomeBins
from .calling import CopyNumber, call_copy_number, row_of
from .panel import MAX_CONTROLS, MIN_CONTROLS, Controls, Panel, Scoring, evenly
from .regions import Z_LIMIT
from .scoring import prepare_scoring
from .z_scores import Level, call_z_scores

MIN_OWN_CONTROLS = 10  # fewer tell less about a protocol's spread than the reference's do


@dataclass(frozen=True, eq=False)
class Calls:
    """One domain's samples, at one stage. `z_scores` is empty where there is no panel."""

    copy_number: CopyNumber
    z_scores: dict[Level, pd.DataFrame]

    def all_z_scores(self) -> pd.DataFrame:
        """Chromosomes, then arms."""
        return pd.concat(self.z_scores.values(), axis=1)

    def beyond_limit(self) -> pd.DataFrame:
        """Where |z| > 3, on the autosomes: X and Y stray in every pregnancy with a boy."""
        scores = self.z_scores.get("chromosome", pd.DataFrame(index=self.copy_number.states.index))
        return scores.drop(columns=["X", "Y"], errors="ignore").abs() > Z_LIMIT

    def has_finding(self) -> np.ndarray:
        """Which samples have a tumour call, or an autosome beyond the limit."""
        has_tumour = ~self.copy_number.below_detection.to_numpy()
        return has_tumour | self.beyond_limit().to_numpy(bool).any(axis=1)

    def summary(self) -> pd.DataFrame:
        table = self.copy_number.summary()
        if self.z_scores:
            beyond = self.beyond_limit()
            names = beyond.columns.to_numpy()
            table["chromosomes_beyond_3"] = [", ".join(names[row]) for row in beyond.to_numpy()]
        return table


@dataclass(frozen=True, eq=False)
class StudyCalls:
    """By domain. Where the correction changed nothing, `after[domain] is before[domain]`."""

    before: dict[str, Calls]
    after: dict[str, Calls]
    is_control: dict[str, np.ndarray]

    @property
    def changed(self) -> list[str]:
        return [domain for domain, calls in self.before.items() if self.after[domain] is not calls]

    def stages(self, domain: str) -> dict[str, Calls]:
        return {"before": self.before[domain], "after": self.after[domain]}

    def summary(self) -> pd.DataFrame:
        """One row per sample and stage."""
        parts = {(domain, stage): calls.summary() for domain, stage, calls in self._each()}
        return pd.concat(parts, names=["domain", "stage"]).reset_index()

    def false_calls(self) -> pd.DataFrame:
        """Per domain and stage: the controls with a tumour call, those with any autosome beyond
        |z| = 3, and the share of their autosomes beyond it, which is nominally 0.27%."""
        rows = []
        for domain, stage, calls in self._each():
            control = self.is_control[domain]
            beyond = calls.beyond_limit().to_numpy(bool)[control]
            tumours = (~calls.copy_number.below_detection[control]).sum()
            flagged = (beyond.any(axis=1).sum(), beyond.mean()) if beyond.size else (np.nan,) * 2
            rows.append((domain, stage, control.sum(), tumours, *flagged))
        columns = ["domain", "stage", "controls", "tumour_calls", "z_calls", "z_rate"]
        return pd.DataFrame(rows, columns=columns)

    def _each(self) -> Iterator[tuple[str, str, Calls]]:
        for domain in self.before:
            for stage, calls in self.stages(domain).items():
                yield domain, stage, calls


class StudyCaller:
    """Builds the panel once, from the reference's controls; then calls everybody, or one patient.

    `corrected` holds prepared profiles with the rows of `study.tables`; a domain that it lacks is
    unchanged. Rows that the correction learned from should be corrected out of fold.
    """

    def __init__(
        self,
        study: Study,
        corrected: Mapping[str, pd.DataFrame],
        *,
        subclones: bool = False,
        progress: Progress = SILENT,
    ) -> None:
        preparation = study.preparation
        if preparation.kind.name != "coverage":
            raise InputError(
                f"These profiles are '{preparation.kind.name}'. Copy number and z-scores need "
                "coverage: load counts per genomic bin."
            )
        self._study, self._subclones = study, subclones
        self._grid = GenomeBins(preparation.features, preparation.build_name)
        self._corrected = {
            domain: table
            for domain, table in corrected.items()
            if not table.equals(study.tables[domain])
        }
        reference = study.reference
        self._controls = self._controls_of(
            study.tables[reference], reference, MIN_CONTROLS, progress.part(0, 0.3)
        )
        self.panel = self._controls.summarise(progress.part(0.3, 1)) if self._controls else None
        self._spreads: dict[str, Controls | None] = {}

    def everybody(self, progress: Progress = SILENT) -> StudyCalls:
        tables = self._study.tables
        return self._call({d: np.arange(len(table)) for d, table in tables.items()}, progress)

    def patient(self, domain: str, sample: object) -> StudyCalls:
        """The calls that `everybody` gives this sample, without waiting for the others."""
        tables = self._study.tables
        if domain not in tables:
            raise InputError(f"There is no domain '{domain}'. Choose from {listing(tables)}.")
        return self._call({domain: np.array([row_of(tables[domain].index, sample)])}, SILENT)

    def _call(self, rows: dict[str, np.ndarray], progress: Progress) -> StudyCalls:
        before, after = {}, {}
        for domain, part in progress.each(list(rows), "Calling copy number"):
            share = 0.5 if domain in self._corrected else 1.0
            scoring = self._scoring(
                self._study.tables[domain], domain, rows[domain], self._controls
            )
            before[domain] = after[domain] = self._calls(scoring, None, part.part(0, share))
            if (table := self._corrected.get(domain)) is not None:
                if domain not in self._spreads:
                    own = self._controls_of(table, domain, MIN_OWN_CONTROLS, part.part(0.5, 0.6))
                    self._spreads[domain] = own
                scoring = self._scoring(table, domain, rows[domain], self._controls)
                after[domain] = self._calls(scoring, self._spreads[domain], part.part(0.6, 1))
        return StudyCalls(before, after, {d: self._study.is_control(d)[rows[d]] for d in rows})

    def _calls(self, scoring: Scoring, spread_of: Controls | None, progress: Progress) -> Calls:
        return _calls(scoring, self.panel, spread_of, self._subclones, progress)

    def _controls_of(
        self, table: pd.DataFrame, domain: str, least: int, progress: Progress
    ) -> Controls | None:
        rows = np.flatnonzero(self._study.is_control(domain))
        if len(np.unique(self._study.people[domain][rows])) < least:
            return None
        return Controls(
            self._scoring(table, domain, rows[evenly(len(rows), MAX_CONTROLS)], None), progress
        )

    def _scoring(
        self, table: pd.DataFrame, domain: str, rows: np.ndarray, normals: Controls | None
    ) -> Scoring:
        chosen = table if len(rows) == len(table) else table.iloc[rows]
        people = self._study.people[domain][rows]
        return Scoring(chosen.index, self._grid.values(chosen), people, self._grid, normals)


def call_study(
    study: Study,
    corrected: Mapping[str, pd.DataFrame],
    *,
    subclones: bool = False,
    progress: Progress = SILENT,
) -> StudyCalls:
    """Every sample's calls before and after, against the reference's controls less its donor."""
    caller = StudyCaller(study, corrected, subclones=subclones, progress=progress.part(0, 0.15))
    return caller.everybody(progress.part(0.15, 1))


def call_table(
    table: TableLike, panel: Panel | None, *, subclones: bool = False, progress: Progress = SILENT
) -> Calls:
    """The calls of new samples from a saved panel alone."""
    scoring = prepare_scoring(table, panel, None, None, progress.part(0, 0.1))
    return _calls(scoring, panel, None, subclones, progress.part(0.1, 1))


def _calls(
    scoring: Scoring,
    panel: Panel | None,
    spread_of: Controls | None,
    subclones: bool,
    progress: Progress,
) -> Calls:
    return Calls(
        call_copy_number(scoring, panel, subclones, progress.part(0, 0.8)),
        call_z_scores(scoring, spread_of, progress.part(0.8, 1)) if panel else {},
    )
