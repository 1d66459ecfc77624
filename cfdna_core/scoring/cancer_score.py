"""The cancer score: how far a sample lies along the cases' signal, plus how unlike her own lab's
controls she is. Each part is in SDs of those controls, as a fit that never saw them scores them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data.cross_fit import CrossFit, Rows, outside
from ..data.lens import MIN_ANONYMOUS, widely_measured
from ..data.matching import overridden_domains, summarised_controls
from ..data.study import Correct, Study
from ..numerics import TINY
from ..numerics.influence import drawn, headcount
from ..numerics.intervals import prediction_reach
from ..numerics.roc import SPECIFICITY
from .ruler import MAX_SAMPLES, Ruler

FEWEST_CASES = 5  # people; the mean of fewer would say too much about each
FEWEST_FOR_CUT_OFF = 6  # from three real controls, half of further healthy people can be positive
PARTS = ["along_cases", "unlike_controls"]
BORROWED_CONTROLS = 4  # the weight of the largest domain's spread, which steadies a small one's


@dataclass(frozen=True, eq=False)
class Healthy:
    """One domain's controls: their mean profile, and the mean and SD of their parts."""

    centre: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    cut_off: float = np.nan

    @classmethod
    def of(
        cls,
        centre: np.ndarray,
        parts: np.ndarray,
        people: np.ndarray,
        usual: np.ndarray,
        lender: np.ndarray,
    ) -> Healthy:
        """The controls that are not `usual` set no scale, but they count toward the specificity.
        `lender` is the spreads to borrow from."""
        means, freedom = parts[usual].mean(axis=0), headcount(people[usual]) - 1
        squares = freedom * parts[usual].var(axis=0, ddof=1) + BORROWED_CONTROLS * lender**2
        spreads = np.sqrt(squares / (freedom + BORROWED_CONTROLS)) + TINY
        scores = ((parts - means) / spreads).sum(axis=1)
        return cls(centre, means, spreads, cut_off(scores, headcount(people)))


@dataclass(frozen=True, eq=False)
class CancerScore:
    features: np.ndarray  # a mask: sex is not cancer, though a study's cases are often of one
    are_shares: bool  # which a gap in a profile rescales
    ruler: Ruler  # a few directions and a scale for each feature, from all domains' controls
    signal: np.ndarray  # on that ruler, with a length of 1
    healthy: dict[str, Healthy]

    def table(self, corrected: pd.DataFrame, domain: str, reference: str) -> pd.DataFrame | None:
        """A domain without controls is measured against the reference's, and has no cut-off."""
        if (healthy := self.healthy.get(domain) or self.healthy.get(reference)) is None:
            return None
        parts = self.parts(corrected.to_numpy()[:, self.features], healthy.centre)
        table = pd.DataFrame((parts - healthy.means) / healthy.spreads, corrected.index, PARTS)
        table.insert(0, "case_score", table.sum(axis=1, skipna=False))
        return with_calls(table, healthy.cut_off if domain in self.healthy else np.nan)

    def parts(self, values: np.ndarray, centre: np.ndarray) -> np.ndarray:
        known, whitened = np.isfinite(values - centre).sum(axis=1), self._whitened(values, centre)
        squares = (whitened**2).sum(axis=1) / np.where(known, known, np.nan)
        return np.column_stack([whitened @ self.signal, np.log(squares + TINY)])

    def learned_from(self, study: Study, correct: Correct, cases: Rows) -> CancerScore:
        """With the signal of these cases. Each person counts once, and at most as much as the
        median one, so that a single large tumour neither steers it nor can be read from it."""
        centres = {
            d: self.healthy[d if d in self.healthy else study.reference].centre for d in cases
        }
        whitened = [self._whitened(_values(study, correct, d, cases[d]), centres[d]) for d in cases]
        people = np.concatenate([study.people[domain][rows] for domain, rows in cases.items()])
        by_person = pd.DataFrame(np.vstack(whitened)).groupby(people).mean().to_numpy()
        sizes = np.linalg.norm(by_person, axis=1)
        signal = (1 / np.maximum(sizes, np.median(sizes) if len(sizes) else 0)) @ by_person
        return replace(self, signal=signal / max(np.linalg.norm(signal), TINY))

    def with_domain(self, study: Study, correct: Correct, domain: str) -> CancerScore:
        """Also for a domain that the ruler has not seen. Each control is left out of her centre."""
        rows, usual = _scored_controls(study, domain)
        values, people = _values(study, correct, domain, rows), study.people[domain][rows]
        used = pd.DataFrame(np.where(usual[:, None], values, np.nan))
        total, count = (x.sum() - x.groupby(people).transform("sum") for x in (used, used.notna()))
        others = (total / count.where(count > 0)).to_numpy()
        lender = next(iter(self.healthy.values())).spreads
        centre = _saved_centre(values[usual], people[usual])
        healthy = Healthy.of(centre, self.parts(values, others), people, usual, lender)
        return replace(self, healthy=self.healthy | {domain: healthy})

    def _whitened(self, values: np.ndarray, centre: np.ndarray) -> np.ndarray:
        departures, centres = values - centre, np.broadcast_to(centre, values.shape)
        for row in np.flatnonzero(np.isnan(departures).any(axis=1)):
            departures[row] = self._completed(departures[row], np.nan_to_num(centres[row]))
        return self.ruler.whitened(departures)

    def _completed(self, departure: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """With what the known cells lead one to expect in the others. Neighbours move together, so
        anything else there would stand out as a spike."""
        ruler, known = self.ruler, np.isfinite(departure)
        basis = np.vstack([ruler.directions, self.are_shares * centre / ruler.scale])
        # Beyond the noise, each direction has this variance. The level may be anything.
        variances = np.append((1 - ruler.discount) ** -2 - 1, 1 / TINY)
        normal = basis[:, known] @ basis[:, known].T + np.diag(1 / (variances + TINY))
        *strengths, level = np.linalg.solve(
            normal, basis[:, known] @ (departure / ruler.scale)[known]
        )
        expected = strengths @ ruler.directions * ruler.scale
        return np.where(known, departure - level * centre, expected) / (1 + level)


def with_calls(table: pd.DataFrame, cut_offs: float | np.ndarray) -> pd.DataFrame:
    """A table of `case_score`, with `cut_off` and `positive`. That is empty where either is."""
    table = table.assign(cut_off=cut_offs)
    margin = (table["case_score"] - table["cut_off"]).astype("Float64")
    return table.assign(positive=margin > 0)


def controls_of(study: Study) -> pd.DataFrame:
    """By domain and id: everybody's `domain`, and which `person` each control is."""
    tables = {}
    for domain, table in study.tables.items():
        person = np.where(study.is_labelled_control(domain), study.people[domain], np.nan)
        tables[domain] = pd.DataFrame({"domain": domain, "person": person}, table.index)
    return pd.concat(tables).rename_axis([None, None])


def joint_score(kinds: pd.DataFrame, controls: pd.DataFrame) -> pd.DataFrame:
    """The mean of each kind's held-out score, called against each domain's controls. `controls`
    is from `controls_of`, for the same rows."""
    table = kinds.mean(axis=1, skipna=False).to_frame("case_score")
    scored = controls.assign(case_score=table["case_score"].to_numpy()).dropna().groupby("domain")
    cut_offs = {
        d: cut_off(own["case_score"].to_numpy(), own["person"].nunique()) for d, own in scored
    }
    return with_calls(table, controls["domain"].map(cut_offs).to_numpy(float))


def cut_off(scores: np.ndarray, count: int) -> float:
    """What a further control exceeds one time in twenty, judging by these of `count` people. Under
    19 have no such quantile, so there it is Student's bound on a prediction, if that is higher."""
    if count < FEWEST_FOR_CUT_OFF:
        return np.nan
    quantile = np.quantile(scores, SPECIFICITY, method="weibull")
    if (count + 1) * SPECIFICITY <= count:
        return float(quantile)
    reach = prediction_reach(SPECIFICITY, count)
    return float(max(quantile, scores.mean() + reach * scores.std(ddof=1)))


def domains_with_controls(study: Study) -> list[str]:
    """The largest first."""
    counts = {d: study.headcount(d, summarised_controls(study, d)) for d in study.domains}
    return sorted((d for d in counts if counts[d] >= MIN_ANONYMOUS), key=lambda d: -counts[d])


def comparable_cases(study: Study, corrected: Collection[str] = ()) -> Rows:
    """Without controls beside them or a correction, cases would teach their protocol. What
    pregnancies' cases have is no cancer."""
    if study.options.pregnancies:
        return {}
    domains = domains_with_controls(study)
    if study.reference in domains:
        overridden = overridden_domains(study)
        domains += [domain for domain in corrected if domain not in overridden]
    return {domain: study.is_case(domain) for domain in domains}


def fit_rulers(study: Study, corrections: CrossFit[Correct]) -> CrossFit[CancerScore]:
    """What a score learns from the controls alone. That is most of the work."""

    def of_fold(correct: Correct, fold: int) -> CancerScore:
        seen, domains = outside(corrections.fold_of, fold), domains_with_controls(study)
        usual = {d: _or_all(summarised_controls(study, d), seen[d]) for d in domains}
        return _of_controls(study, correct, usual)

    return corrections.then(of_fold)


def fit_cancer_scores(
    study: Study,
    corrections: CrossFit[Correct],
    cases: Rows,
    rulers: CrossFit[CancerScore] | None = None,
) -> CrossFit[CancerScore] | None:
    """The score of a screened study, and the same without each fold, if the cases are enough."""
    people = [study.people[domain][rows] for domain, rows in cases.items()]
    if not people or headcount(np.concatenate(people)) < FEWEST_CASES:
        return None
    controls = {d: _scored_controls(study, d) for d in domains_with_controls(study)}

    def unscaled(score: CancerScore, fold: int) -> CancerScore:
        seen = {d: rows & (corrections.fold_of[d] != fold) for d, rows in cases.items()}
        return score.learned_from(study, corrections.without(fold), seen)

    fits = (rulers or fit_rulers(study, corrections)).then(unscaled)
    parts = {domain: np.empty((len(study.tables[domain]), len(PARTS))) for domain in controls}
    for (score, held_out), (correct, _) in zip(fits, corrections):
        for domain, (rows, _) in controls.items():
            held = rows & held_out[domain]
            values = _values(study, correct, domain, held)
            parts[domain][held] = score.parts(values, score.healthy[domain].centre)

    def scaled(score: CancerScore, fold: int) -> CancerScore:
        healthy, lender = {}, None
        for domain, (rows, usual) in controls.items():
            own, seen = parts[domain][rows], fits.fold_of[domain][rows] != fold
            if (usual & seen).sum() < MIN_ANONYMOUS:  # too few are left to give a scale
                seen[:] = True
            lender = own[usual & seen].std(axis=0, ddof=1) if lender is None else lender
            centre, people = score.healthy[domain].centre, study.people[domain][rows][seen]
            healthy[domain] = Healthy.of(centre, own[seen], people, usual[seen], lender)
        return replace(score, healthy=healthy)

    return fits.then(scaled)


def held_out_scores(
    study: Study, corrections: CrossFit[Correct], fits: CrossFit[CancerScore]
) -> dict[str, np.ndarray]:
    """Each sample's, by the fits that never saw her fold."""
    found = {domain: np.full(len(table), np.nan) for domain, table in study.tables.items()}
    for (score, held_out), (correct, _) in zip(fits, corrections):
        for domain, rows in filter(lambda each: each[1].any(), held_out.items()):
            corrected = correct(study.tables[domain][rows], domain)
            if (table := score.table(corrected, domain, study.reference)) is not None:
                found[domain][rows] = table["case_score"]
    return found


def _of_controls(study: Study, correct: Correct, controls: Rows) -> CancerScore:
    """With its ruler and centres, but as yet no signal and no scale."""
    rng, healthy, departures, people = np.random.default_rng(0), {}, [], []
    for domain, rows in controls.items():
        values, own = _values(study, correct, domain, rows), study.people[domain][rows]
        centre, some = _saved_centre(values, own), drawn(len(values), MAX_SAMPLES, rng)
        healthy[domain] = Healthy(centre, np.zeros(len(PARTS)), np.ones(len(PARTS)))
        departures.append(np.nan_to_num(values[some] - centre).astype(np.float32))
        people.append(own[some])
    ruler = replace(Ruler.fit(departures, people), centres=np.empty(0))
    features, are_shares = study.preparation.features, study.preparation.kind.level == "sum"
    return CancerScore(features.autosomal, are_shares, ruler, np.empty(0), healthy)


def _scored_controls(study: Study, domain: str) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the labelled controls; and among them, of those that summaries are made from."""
    rows = study.is_labelled_control(domain)
    return rows, summarised_controls(study, domain)[rows]


def _values(study: Study, correct: Correct, domain: str, rows: np.ndarray) -> np.ndarray:
    table = study.tables[domain][rows]
    corrected = correct(table, domain) if len(table) else table
    return corrected.to_numpy()[:, study.preparation.features.autosomal]


def _or_all(rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """One run can put all of a small domain's controls into one fold."""
    return rows & seen if (rows & seen).any() else rows


def _saved_centre(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Unknown at a feature that few people show. A fold's fit, which is not saved, may have few."""
    is_shown = widely_measured(values, people) | (headcount(people) < MIN_ANONYMOUS)
    return np.where(is_shown, pd.DataFrame(values, copy=False).mean(), np.nan)
