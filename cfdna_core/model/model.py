"""The fitted model, as the public API shows it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..compat.models import older_score
from ..correction import counts
from ..correction.corrector import Corrector
from ..data import sheet
from ..data.joining import in_use, join_sheet
from ..data.lens import MIN_ANONYMOUS
from ..data.preparation import Preparation
from ..data.profiles import Profiles, TableLike, as_profiles
from ..errors import InputError, listing
from ..io.container import read_bytes
from ..io.drafts import replacing
from ..io.readers.files import Sources
from ..lazy import cached_property
from ..methods import nmf
from ..methods.nmf.frozen import ENOUGH_CONTROLS
from ..numerics.robust import positive_or_nan
from ..parameters import Settings
from ..scoring.cancer_score import FEWEST_CASES
from ..scoring.copy_number.baseline import MIN_BINS
from ..scoring.copy_number.bins import GenomeBins
from ..scoring.copy_number.calls import CopyNumber
from ..scoring.copy_number.panel import Panel
from ..scoring.copy_number.z_scores import checked_level
from ..scoring.libraries import Libraries
from ..scoring.qc import Inspector
from ..scoring.scores import Only, Scores
from . import model_file, monitoring, new_domain, validated
from .calibration import Calibration, for_panel, genome_bins, has_copy_number
from .history import History
from .model_file import Description
from .verdict import Verdict

OWNER = "The table"
SHORT_CHECKSUM = 12  # digits, as in git: no two of a lab's models will share them


class Model:
    """Corrects tables toward `reference`, and scores each sample on its own.

    `fit` and `load_model` make one. It holds no id and gives back no profile, but it is patient
    data: its summaries of a few controls can tell whether somebody was one of them.

    Examples
    --------
    Those of its methods go on from here.

    >>> simulated = cfdna_core.simulate("coverage")
    >>> model = cfdna_core.fit(simulated.tables, samples=simulated.samples)
    >>> table = simulated.tables["new"]
    """

    def __init__(
        self,
        corrector: Corrector,
        description: Description,
        calibration: Calibration,
        checksum: str = "",
    ) -> None:
        self.corrector, self.description, self._checksum = corrector, description, checksum
        self._calibration = calibration

    @property
    def calibration(self) -> Calibration:
        """The summaries of each domain's controls."""
        return self._calibration

    def __repr__(self) -> str:
        return f"<Model: {self.method} for {self.kind}, toward {self.reference!r}>"

    @property
    def reference(self) -> str:
        return self.description.reference

    @property
    def settings(self) -> Settings:
        return self.description.settings

    @property
    def reason(self) -> str:
        """Why `auto` chose this method."""
        return self.description.reason

    @property
    def method(self) -> str:
        return self.corrector.method.name

    @property
    def variant(self) -> str:
        """What ran, for people: "Factor transport", or "DAGIP (as published)"."""
        return self.corrector.method.variant_name(self.settings)

    @property
    def preparation(self) -> Preparation:
        return self.corrector.lens.preparation

    @property
    def kind(self) -> str:
        return self.preparation.kind.name

    @property
    def domains(self) -> list[str]:
        return list(self.corrector.centres)

    @property
    def dropped(self) -> dict[str, str]:
        """The features that the output lacks, and why."""
        return self.preparation.dropped

    @property
    def uncorrected(self) -> dict[str, str]:
        """The domains that come back only prepared, and why."""
        return self.corrector.uncorrected

    @property
    def notes(self) -> tuple[str, ...]:
        return self.corrector.fitted.notes

    @property
    def diagnostics(self) -> dict[str, Any]:
        """What the fit produced besides the model, such as plans and losses. It is not saved."""
        return self.corrector.fitted.diagnostics

    @property
    def verdict(self) -> Verdict:
        """How this correction does on unseen samples."""
        return Verdict(self.description.by_domain)

    @property
    def criteria(self) -> pd.DataFrame | None:
        """The results of its validation, if it had one."""
        return self.description.criteria

    @property
    def checksum(self) -> str:
        """The SHA-256 of the file that it was loaded from, or else of the one that it saves."""
        return self._checksum or hashlib.sha256(self.to_bytes()).hexdigest()

    @property
    def short_checksums(self) -> set[str]:
        """What tables call this model, and those from which it was extended."""
        return {each[:SHORT_CHECKSUM] for each in (self.checksum, *self.description.extends)}

    @property
    def is_condemned(self) -> bool:
        """Whether its own verdict or a criterion speaks against using it."""
        has_failed = self.criteria is not None and (self.criteria["result"] == "fail").any()
        return has_failed or self.verdict.grade == "bad"

    @property
    def provenance(self) -> list[str]:
        """Which model this is, and how far it can be trusted."""
        headline = self.verdict.headline
        name = f"Model {self.checksum[:SHORT_CHECKSUM]}: {headline[0].lower()}{headline[1:]}"
        if self.criteria is None:
            return [f"{name}. It was never validated."]
        results = self.criteria.groupby("domain", sort=False)["result"].value_counts(sort=False)
        lines = [f"{name}. {validated.headline(self.criteria['result'])}."]
        if joined := [d for d in self.verdict.by_domain if d not in results]:
            lines[0] += f" It was never validated for {listing(joined)}."
        for domain in (each for each in self.domains if each != self.reference):
            counts = ", ".join(f"{n} {result}" for result, n in results.get(domain, {}).items())
            lines.append(f"Its criteria for '{domain}': {counts or 'not validated'}.")
        return lines

    def require_domain(self, domain: str) -> None:
        if domain not in self.domains:
            raise InputError(
                f"The model has no domain '{domain}'. Choose from {listing(self.domains, 20)}.",
                "Or add it with with_domain (--new-batch).",
            )

    def remarks_on(self, domain: str) -> list[str]:
        """What to tell whoever applies the model to this domain."""
        remarks = list(self.description.cautions)
        if reason := self.uncorrected.get(domain):
            remarks.append(f"'{domain}' is only prepared, not corrected: {reason}.")
        return remarks

    def require_corrected(self, domain: str) -> None:
        if domain in self.description.unverified:
            raise InputError(
                f"The filter of '{domain}' is unverified, so it gives weights but no corrected "
                f"profiles. Add the batch again with {ENOUGH_CONTROLS} controls or more."
            )

    def score(
        self,
        table: TableLike,
        domain: str,
        samples: pd.DataFrame | None = None,
        *,
        subclones: bool = False,
        before: bool = False,
        only: Only | None = None,
        prepared: pd.DataFrame | None = None,
    ) -> Scores:
        """Everything that the model can say about uncorrected profiles.

        Each result that a page, a report or a file shows for a sample comes from here.

        Parameters
        ----------
        table : DataFrame or Profiles
            Samples by features, as they were measured.
        domain : str
            The protocol that measured them.
        samples : DataFrame, optional
            A sheet by id, which may mark pregnancies and give their fetal fractions.
        subclones : bool
            Also allow gains and losses that only part of a tumour carries.
        before : bool
            Also score them uncorrected, against the reference's controls, as `Scores.before`.
        only : {"qc", "z_scores"}, optional
            Work out just what that needs, beside the corrected profiles. The QC of coverage needs
            the calls.
        prepared : DataFrame, optional
            The table as a study holds it, to save preparing it again.

        Returns
        -------
        Scores
            With `qc` and `z_scores`, and as `tables` every CSV of results, by name.

        Examples
        --------
        >>> model.score(table.tail(1), "new").tables["copy_number"]["qc_status"].tolist()
        ['pass']
        """
        profiles = as_profiles(table, OWNER)
        prepared = self._prepared(profiles, domain) if prepared is None else prepared
        as_given = partial(self.preparation.restore, profiles=profiles, owner=OWNER)
        scores = Scores(prepared.index, as_given, self._checksum[:SHORT_CHECKSUM])

        if only != "z_scores":
            scores = replace(scores, qc=self._qc(profiles, prepared, domain))
        if has_copy_number(self.preparation):
            scores = replace(scores, stated=self._stated(prepared.index, domain, samples))

        after = self._against_controls(scores, profiles, prepared, domain, subclones)
        if not only and self.corrector.method.has_signatures:
            weights = self._weights(prepared, domain)
            after = replace(after, weights=weights.assign(verified=self._is_verified(domain)))
            if self.calibration.older_score:
                after = replace(after, cancer=older_score(self.calibration.older_score, weights))
        has_controls = {domain, self.reference} <= self.calibration.centre.keys()
        can_compare = has_controls or has_copy_number(self.preparation)
        if before and self.corrector.corrects(domain) and can_compare:
            plain = self.on_old_controls(domain, self.corrector.without_correction(domain))
            earlier = plain._against_controls(scores, profiles, prepared, domain, subclones)
            after = replace(after, before=earlier)
        return after.judged()

    def on_old_controls(self, domain: str, corrector: Corrector) -> Model:
        """A model that corrects so, and measures `domain` against the reference's controls."""
        own, reference = self.calibration, self.reference

        def lent(summaries: dict[str, Any]) -> dict[str, Any]:
            return {d: summaries[reference] for d in (reference, domain) if reference in summaries}

        own = replace(
            own, centre=lent(own.centre), spread=lent(own.spread), panels=lent(own.panels)
        )
        if score := own.cancer_score:
            own = replace(own, cancer_score=replace(score, healthy=lent(score.healthy)))
        return Model(corrector, self.description, own)

    def apply(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Prepare and correct profiles.

        Parameters
        ----------
        table : DataFrame or Profiles
            Samples by features, as they were measured.
        domain : str
            The protocol that measured them.

        Returns
        -------
        DataFrame
            With the table's ids, spelling and order, less the `dropped` features.

        Examples
        --------
        >>> model.apply(table, "new").index.equals(table.index)
        True
        """
        profiles = as_profiles(table, OWNER)
        return self.preparation.restore(self._corrected(profiles, domain), profiles, OWNER)

    def prepare(self, table: TableLike) -> pd.DataFrame:
        """The profiles as they are before correction: masked, normalised and so on.

        Parameters
        ----------
        table : DataFrame or Profiles

        Returns
        -------
        DataFrame
            Laid out as by `apply`.

        Examples
        --------
        >>> float(model.prepare(table).filter(regex=r"chr[0-9]").iloc[0].median())
        1.0
        """
        profiles = as_profiles(table, OWNER)
        return self.preparation.restore(self.preparation.prepare(profiles, OWNER), profiles, OWNER)

    def as_counts(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Corrected coverage as counts, for a pipeline that does its own normalisation.

        Parameters
        ----------
        table, domain
            As for `apply`. The table must hold counts or depths.

        Returns
        -------
        DataFrame
            On the table's own grid and depth, as the reference protocol would have measured it, GC
            bias included. Dropped bins keep their counts.

        Examples
        --------
        >>> model.as_counts(table, "new").shape == table.shape
        True
        """
        profiles = as_profiles(table, OWNER)
        if not counts.is_counts(self.preparation, profiles):
            raise InputError(
                "Only coverage that came in as counts or depth can go out as counts. Use a table."
            )
        corrected = self._corrected(profiles, domain).to_numpy()
        if not self.corrector.corrects(domain):
            return profiles.table.astype(float)
        return counts.as_counts(self.preparation, profiles, corrected, self.calibration.gc_curve)

    def qc(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Whether each uncorrected sample is whole, deep enough, and like its domain's controls.

        Parameters
        ----------
        table, domain
            As for `apply`.

        Returns
        -------
        DataFrame
            A row per sample. `status` is pass, unclear or fail, and `finding` says why. With too
            few controls, one that does not fail is `not checked`.

        Examples
        --------
        >>> model.qc(table.head(1), "new")["status"].tolist()
        ['pass']
        """
        return self.score(table, domain, only="qc").qc

    def copy_number(self, table: TableLike, domain: str, subclones: bool = False) -> CopyNumber:
        """Call uncorrected coverage against the saved controls.

        Parameters
        ----------
        table, domain, subclones
            As for `score`.

        Returns
        -------
        CopyNumber
            With `summary()`, `tumour_fraction` and `segments`.

        Examples
        --------
        >>> model.copy_number(table.head(1), "new").summary()["result"].tolist()
        ['below detection']
        """
        if self.kind != "coverage":
            raise InputError(f"Copy number needs coverage, and this model is for '{self.kind}'.")
        if (calls := self.score(table, domain, subclones=subclones).copy_number) is None:
            raise InputError(
                f"Copy number needs coverage in at least {MIN_BINS} bins of the autosomes, named "
                "like chr1:1-1000000. Count the whole genome."
            )
        return calls

    def z_scores(self, table: TableLike, domain: str, level: str | None = None) -> pd.DataFrame:
        """How far uncorrected samples lie from the saved controls, once corrected.

        Parameters
        ----------
        table, domain
            As for `apply`.
        level : {"feature", "chromosome", "arm"}, optional
            By default chromosomes for coverage, and otherwise features.

        Returns
        -------
        DataFrame
            A row per sample.

        Examples
        --------
        >>> "8q" in model.z_scores(table, "new", level="arm")
        True
        """
        profiles = as_profiles(table, OWNER)
        self.require_domain(domain)
        if self.panel(domain) is not None and level != "feature":
            dosage = self.score(profiles, domain, only="z_scores").dosage
            assert dosage is not None
            return dosage.at(checked_level(level or "chromosome"))
        if level not in (None, "feature"):
            raise InputError(f"This model has no z-scores per '{level}'. Use level='feature'.")
        if domain not in self.calibration.centre:
            raise InputError(
                f"The model has under {MIN_ANONYMOUS} controls of '{domain}', so it does not know "
                "that protocol's spread and gives no z-scores per feature. Fit again with controls."
            )
        scores = self._feature_z_scores(self._corrected(profiles, domain), domain)
        return self.preparation.restore(scores, profiles, OWNER)

    def monitor(
        self,
        tables: Mapping[str, TableLike],
        samples: pd.DataFrame,
        *,
        history: Sequence[Sources] = (),
        dates: str | None = None,
    ) -> pd.DataFrame:
        """Follow each donor's tumour from draw to draw, through changes of protocol.

        A draw is measured against the pattern of her clearest earlier tumour, so later draws never
        change it. Until there is one, it has its ordinary result.

        Parameters
        ----------
        tables : dict
            Uncorrected coverage, by the domain that measured it.
        samples : DataFrame
            A sheet by id, with `donor`, and `date` or `day`.
        history : list of paths
            Earlier weeks' output folders or zips, or their `denoised.csv`.
        dates : {"day_first", "month_first", "year_first"}, optional
            Needed where the dates allow several.

        Returns
        -------
        DataFrame
            A row per draw, in order of donor and day: `tumour_fraction` with its interval,
            `detection_limit`, `detected`, `change` and more. One that fails QC has none of these.

        Examples
        --------
        >>> sheet = simulated.samples.loc[table.index[:2]].assign(donor="A", day=[0, 28])
        >>> model.monitor({"new": table.head(2)}, sheet)["detected"].tolist()
        [False, False]
        """
        inputs, used = in_use(tables, samples)
        sheets, _ = join_sheet(inputs, used)
        monitoring.require_dated(sheets.values())
        scores = {d: self.score(each, d, sheets[d]) for d, each in inputs.items()}
        sources = [history] if isinstance(history, str | os.PathLike) else history
        known = History.read(sources, self, samples, dates)
        return monitoring.courses(self, scores, sheets, known).table()

    def known_panel(self, domain: str) -> Panel:
        if (panel := self.panel(domain)) is None:
            raise InputError(
                "Following a patient takes a model of coverage, with controls to measure against. "
                "Fit one on the whole genome's bins, with controls."
            )
        return panel

    def panel(self, domain: str) -> Panel | None:
        """The domain's saved controls, or the reference's where it had too few."""
        panels = self.calibration.panels
        return panels.get(domain) or panels.get(self.reference)

    @property
    def signatures(self) -> pd.DataFrame:
        """Signatures by features; each sums to 1."""
        signatures = self._shared()["signatures"]
        names = [f"signature_{number + 1}" for number in range(len(signatures))]
        return self._by_feature(signatures, pd.Index(names, name="signature"))

    @property
    def filters(self) -> pd.DataFrame:
        """Domains by features: each domain's yield relative to the reference's."""
        shared, corrections = self._shared(), self.corrector.fitted.corrections
        filters = np.array([nmf.filters(shared, corrections.get(d)) for d in self.domains])
        return self._by_feature(filters, pd.Index(self.domains, name="domain"))

    def weights(self, table: TableLike, domain: str) -> pd.DataFrame:
        """Each uncorrected sample's share of each signature, for a method that has them.

        Parameters
        ----------
        table, domain
            As for `apply`.

        Returns
        -------
        DataFrame
            Samples by signatures.

        Examples
        --------
        >>> lengths = cfdna_core.simulate("lengths").tables
        >>> nmf = cfdna_core.fit(lengths, method="bnmf", signatures=2)
        >>> list(nmf.weights(lengths["new"], "new"))
        ['signature_1', 'signature_2']
        """
        return self._weights(self._prepared(table, domain), domain)

    def scores(self, table: TableLike, domain: str) -> pd.DataFrame:
        """The cancer score of uncorrected samples, and any `weights` with whether they are
        `verified`. A fit has that score if it had controls, and cases from five people.

        Parameters
        ----------
        table, domain
            As for `apply`.

        Returns
        -------
        DataFrame
            `case_score` is the sum of `along_cases` and `unlike_controls`. It is `positive` over
            the `cut_off`, as are 5% of the domain's controls. A sample that fails QC has none.

        Examples
        --------
        >>> study = cfdna_core.simulate("lengths", {"lab": cfdna_core.Site(20, 8)})
        >>> with_cases = cfdna_core.fit(study.tables, samples=study.samples)
        >>> "positive" in with_cases.scores(study.tables["lab"], "lab")
        True
        """
        scores = self.score(table, domain)
        if scores.cancer is None and scores.weights is None:
            raise InputError(
                f"This model has no cancer score for '{domain}'. That takes cases from "
                f"{FEWEST_CASES} people, and controls or replicate pairs of that domain. Fit again."
            )
        return pd.concat([scores.weights, scores.cancer], axis=1)

    def with_domain(
        self, table: new_domain.Tables, domain: str, samples: pd.DataFrame | None = None
    ) -> Model:
        """Add a protocol, from its controls or its replicate pairs. All else stays as it is.

        Parameters
        ----------
        table : DataFrame or Profiles, or a dict of them
            Its samples. Twins from domains that the model knows are given as
            `{domain: table, "old": twins}`, or in the same table under their `domain` in the sheet.
        domain : str
            Its name.
        samples : DataFrame, optional
            The sheet, which marks its controls and pairs.

        Returns
        -------
        Model
            A new one.

        Examples
        --------
        >>> third = cfdna_core.simulate("coverage", {"third": cfdna_core.Site(12)})
        >>> model.with_domain(third.tables["third"], "third", third.samples).domains
        ['old', 'new', 'third']
        """
        description = self._saved_description()
        description = replace(description, extends=(*description.extends, self.checksum))
        parts = new_domain.with_domain(
            self.corrector, description, self.calibration, table, domain, samples
        )
        return Model(*parts, checksum=hashlib.sha256(model_file.write(*parts)).hexdigest())

    def for_pregnancies(self) -> Model:
        """The same model, which reads samples as pregnancies unless their sheet says otherwise."""
        description = replace(self._saved_description(), pregnancies=True)
        return Model(self.corrector, description, self.calibration, self.checksum)

    def to_bytes(self) -> bytes:
        return model_file.write(self.corrector, self._saved_description(), self.calibration)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, whole or not at all. The file is patient data.

        Parameters
        ----------
        path : str or Path
            By convention it ends in `.cfdna`.

        Returns
        -------
        None

        Examples
        --------
        >>> model.save("kit.cfdna")
        """
        data = self.to_bytes()
        with replacing(path) as file:
            file.write(data)

    @staticmethod
    def from_bytes(data: bytes, name: str) -> Model:
        return Model(*model_file.read(data, name), hashlib.sha256(data).hexdigest())

    def _saved_description(self) -> Description:
        # The verdict's remarks may name samples, and are not saved.
        return replace(self.description, by_domain=self.verdict.by_domain)

    def _against_controls(
        self,
        scores: Scores,
        profiles: Profiles,
        prepared: pd.DataFrame,
        domain: str,
        subclones: bool,
    ) -> Scores:
        """`scores`, with the corrected profiles and how they differ from the controls'."""
        if domain in self.description.unverified:
            return scores
        corrected = self.corrector(prepared, domain)
        scores = replace(scores, corrected=corrected)
        if (score := self.calibration.cancer_score) and self._is_verified(domain):
            scores = replace(scores, cancer=score.table(corrected, domain, self.reference))
        if has_copy_number(self.preparation):
            coverage = for_panel(self.corrector, self.calibration.steady_domains)(prepared, domain)
            coverage = self.preparation.readable(coverage, profiles)
            only_z = scores.qc is None  # calls are given only with their QC
            return scores.with_coverage(coverage, self._bins, self.panel(domain), subclones, only_z)
        if domain in self.calibration.centre:
            return replace(scores, feature_z=self._feature_z_scores(corrected, domain))
        return scores

    def _qc(self, profiles: Profiles, prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
        own, corrector = self.calibration, self.corrector
        centre, least_reads = corrector.centres[domain], own.least_reads.get(domain, 0)
        libraries = Libraries(profiles, prepared.to_numpy(), corrector.lens, centre, least_reads)
        has_calls = has_copy_number(self.preparation)
        inspector = Inspector(libraries, own.qc_limits, own.qc_domains, self.reference, has_calls)
        return inspector.inspect(domain).set_axis(prepared.index)

    @cached_property
    def _bins(self) -> GenomeBins:
        return genome_bins(self.preparation)

    def _stated(self, ids: pd.Index, domain: str, samples: pd.DataFrame | None) -> pd.DataFrame:
        rows = pd.DataFrame(index=ids)
        if samples is not None:
            rows = sheet.rows_for(sheet.standardise(samples), domain, ids, self.domains).fillna("")
        return sheet.stated(rows, self.description.pregnancies)

    def _feature_z_scores(self, corrected: pd.DataFrame, domain: str) -> pd.DataFrame:
        centre, spread = self.calibration.centre[domain], self.calibration.spread[domain]
        return (corrected - centre) / positive_or_nan(spread)

    def _weights(self, prepared: pd.DataFrame, domain: str) -> pd.DataFrame:
        names = self.signatures.index.rename(None)
        weights = pd.DataFrame(self.corrector.weights(prepared, domain), prepared.index, names)
        return weights.mask(prepared.isna().all(axis=1), axis=0)

    def _is_verified(self, domain: str) -> bool:
        """Whether comparable people tell the domain's protocol from its patients' disease."""
        is_doubted = domain in (*self.description.unverified, *self.description.assumed)
        return not is_doubted and (
            domain not in self.uncorrected or domain in self.calibration.centre
        )

    def _prepared(self, table: TableLike, domain: str) -> pd.DataFrame:
        self.require_domain(domain)
        return self.preparation.prepare(as_profiles(table, OWNER), OWNER)

    def _corrected(self, profiles: Profiles, domain: str) -> pd.DataFrame:
        self.require_corrected(domain)
        return self.corrector(self._prepared(profiles, domain), domain)

    def _shared(self) -> dict[str, np.ndarray]:
        if not self.corrector.method.has_signatures:
            raise InputError(f"'{self.method}' has no signatures. Fit 'nmf', 'bnmf' or 'sfnmf'.")
        return self.corrector.fitted.shared

    def _by_feature(self, values: np.ndarray, index: pd.Index) -> pd.DataFrame:
        names = np.array(self.preparation.features.names)[self.corrector.lens.fitted]
        return pd.DataFrame(values, index, names)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a model that this release, or any earlier one, has saved.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Model

    Examples
    --------
    >>> cfdna_core.fit(cfdna_core.simulate("positive").tables, method="combat").save("kit.cfdna")
    >>> cfdna_core.load_model("kit.cfdna").method
    'combat'
    """
    return Model.from_bytes(read_bytes(path), str(path))
