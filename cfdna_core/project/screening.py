"""The weekly path: new samples through a saved model, with no reference data and no refit."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ..data.joining import join_sheet
from ..data.profiles import Profiles
from ..errors import InputError, counted
from ..evaluation.verdict import Grade
from ..model.calibration import has_copy_number
from ..model.model import Model
from ..progress import SILENT, Progress
from ..readouts.copy_number.calls import Calls
from .project import Project

MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Batch:
    """One domain's new samples. What the model cannot give for them is None."""

    profiles: Profiles
    sheet: pd.DataFrame
    corrected: pd.DataFrame | None
    qc: pd.DataFrame | None
    calls: Calls | None
    z_scores: pd.DataFrame | None
    scores: pd.DataFrame | None

    def with_qc(self, table: pd.DataFrame | None) -> pd.DataFrame | None:
        """A result must not travel without the QC status of its sample."""
        if table is None or self.qc is None:
            return table
        return self.qc[["status"]].add_prefix("qc_").join(table)

    def readouts(self) -> dict[str, pd.DataFrame]:
        """Tables indexed by sample id, by name."""
        tables = {"qc": self.qc, "z_scores": self.z_scores, "weights": self.with_qc(self.scores)}
        if self.calls is not None:
            tables["copy_number"] = self.with_qc(self.calls.summary())
            tables["segments"] = self.calls.copy_number.segments.set_index("sample_id")
        return {
            name: table.rename_axis("sample_id")
            for name, table in tables.items()
            if table is not None
        }


@dataclass(frozen=True, eq=False)
class Screening:
    project: Project
    model: Model  # with any new batches added
    batches: dict[str, Batch]

    @property
    def grade(self) -> Grade:
        passed = all(b.qc is not None and b.qc["passed"].all() for b in self.batches.values())
        return "good" if passed else "caution"

    @property
    def headline(self) -> str:
        total = sum(len(batch.sheet) for batch in self.batches.values())
        tables = [batch.qc for batch in self.batches.values() if batch.qc is not None]
        checked, passed = sum(map(len, tables)), sum(int(qc["passed"].sum()) for qc in tables)
        parts = [f"{passed:,} of {counted(checked, 'sample')} passed QC"] if checked else []
        if checked < total:
            parts.append(
                f"{counted(total - checked, 'sample')} without QC, for lack of fitted samples like "
                "them"
            )
        return "; ".join(parts)

    @property
    def remarks(self) -> list[str]:
        model, remarks = self.model, []
        for domain, batch in self.batches.items():
            remarks += model.remarks_on(domain)
            if batch.qc is not None:
                if not batch.qc["mix_up_detectable"].all():
                    remarks.append(
                        f"'{domain}' is too like another domain for QC to notice a mix-up."
                    )
                flagged = batch.qc["finding"][~batch.qc["passed"]].head(MOST_NAMED)
                remarks += [f"{sample}: {finding}." for sample, finding in flagged.items()]
            if batch.calls is not None:
                remarks += _findings(batch.calls, batch.qc)
        return [*remarks, *model.notes]

    def readouts(self) -> dict[str, pd.DataFrame]:
        """Every domain's tables together."""
        by_name: dict[str, dict[str, pd.DataFrame]] = {}
        for domain, batch in self.batches.items():
            for name, table in batch.readouts().items():
                by_name.setdefault(name, {})[domain] = table
        return {name: pd.concat(tables, names=["domain"]) for name, tables in by_name.items()}


def _findings(calls: Calls, qc: pd.DataFrame | None) -> list[str]:
    """The first few samples that passed QC with a tumour call or an abnormal chromosome."""
    summary = calls.summary()
    found = ("tumour fraction " + summary["result"]).mask(
        calls.copy_number.below_detection,
        "|z| over 3 on chromosome " + summary.get("chromosomes_beyond_3", ""),
    )
    found = found[calls.has_finding() & (qc is None or qc["passed"].to_numpy())]
    more = [f"{len(found) - MOST_NAMED:,} more have a finding."] * (len(found) > MOST_NAMED)
    return [f"{sample}: {finding}." for sample, finding in found.head(MOST_NAMED).items()] + more


def screen(
    model: Model,
    profiles: Profiles,
    domain: str,
    samples: pd.DataFrame | None = None,
    progress: Progress = SILENT,
) -> Batch:
    calibration, is_verified = model.calibration(), domain not in model.unverified
    corrected = model.apply(profiles, domain) if is_verified else None
    # A sheet left over from the fit, or about other samples, only has nothing to add.
    lists_any = samples is not None and profiles.table.index.isin(samples.index).any()
    sheet = join_sheet({domain: profiles}, samples if lists_any else None)[0][domain]
    qc = calls = z_scores = scores = None
    if domain in calibration.qc_domains:
        qc = model.qc(profiles, domain).join(sheet.filter(["run"]))
    if has_copy_number(model.preparation):
        calls = model.calls(profiles, domain, progress=progress)
        z_scores = calls.all_z_scores() if calls.z_scores else None
    elif is_verified and domain in calibration.centre:
        z_scores = model.z_scores(profiles, domain)
    if model.corrector.method.has_signatures:
        scores = model.scores(profiles, domain)
    return Batch(profiles, sheet, corrected, qc, calls, z_scores, scores)


def screen_project(project: Project, progress: Progress = SILENT) -> Screening:
    """With signatures, a domain that the model lacks is taken as a new batch."""
    if len(project.labels) != 1:
        raise InputError("A saved model corrects one kind of profile. Load that kind alone.")
    model, tables, batches = project.model, project.tables(project.labels[0]), {}
    for domain, part in progress.each(list(tables), "Applying the model"):
        if domain not in model.domains and model.corrector.method.has_signatures:
            model = model.with_domain(tables[domain], domain, project.sheet)
        batches[domain] = screen(model, tables[domain], domain, project.sheet, part)
    return Screening(project, model, batches)
