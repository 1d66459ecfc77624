"""Who is in a simulated study. The same seed gives the same people for every kind of profile."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

RUN_SIZE = 8
FIRST_DRAW, BETWEEN_DRAWS = "2026-01-12", "42D"


@dataclass(frozen=True)
class Site:
    """One simulated domain. A `bias` of 0 is the reference protocol; `depth` is in genomes."""

    controls: int = 40
    cases: int = 0
    bias: float = 1.0
    depth: float = 0.5


@dataclass(frozen=True)
class Population:
    """Cases have a tumour or, among pregnancies, a fetus with trisomy 21."""

    replicates: int = 0  # this many of the first site's controls are measured at every site
    case_replicates: int = 0
    tumour_fraction: tuple[float, float] = (0.05, 0.35)
    pregnancies: bool = False
    fetal_fraction: tuple[float, float] = (0.04, 0.16)
    # Further patients' tumour fractions, from draw to draw. Each goes through the sites in turn.
    courses: tuple[tuple[float, ...], ...] = ()


def draw_samples(sites: dict[str, Site], population: Population, seed: int) -> pd.DataFrame:
    """The sample sheet. `person` numbers the specimens; replicates share one."""
    rng = np.random.default_rng([seed, 0])
    first = next(iter(sites.values()))
    rows, people = [], 0
    for number, (domain, site) in enumerate(sites.items()):
        person = people + np.arange(site.controls + site.cases)
        people += len(person)
        if number:
            person[: population.replicates] = np.arange(population.replicates)
            shared = np.arange(population.case_replicates)
            person[site.controls + shared] = first.controls + shared
        order = np.arange(len(person))
        run = rng.permutation(order) // RUN_SIZE + 1
        columns = {"domain": domain, "person": person, "is_case": order >= site.controls}
        ids = [f"sim-{domain}-{position + 1:03d}" for position in order]
        rows.append(pd.DataFrame(columns | {"run": [f"{domain}-{r:02d}" for r in run]}, ids))
    sheet = pd.concat(rows).rename_axis("sample_id")

    person, is_case = sheet["person"].to_numpy(), sheet.pop("is_case")
    sheet["specimen"] = [f"sim-plasma-{number + 1:03d}" for number in person]
    is_male = (rng.random(people) < 0.5)[person]
    if population.pregnancies:
        return sheet.assign(
            condition=np.where(is_case, "trisomy 21", "control"),
            fetal_sex=np.where(is_male, "male", "female"),
            fetal_fraction=rng.uniform(*population.fetal_fraction, people).round(3)[person],
            tumour_fraction=0.0,
        )
    fraction = rng.uniform(*population.tumour_fraction, people).round(3)[person]
    stage = np.array(["I", "II", "III", "IV"])[np.digitize(fraction, [0.1, 0.18, 0.27])]
    sheet = sheet.assign(
        condition=np.where(is_case, "cancer", "control"),
        stage=np.where(is_case, stage, ""),
        sex=np.where(is_male, "male", "female"),
        age=rng.integers(40, 80, people)[person],
        tumour_fraction=np.where(is_case, fraction, 0.0),
    )
    courses = enumerate(population.courses)
    return pd.concat([sheet, *(_draws(x, list(sites), n, people + n) for n, x in courses)])


def _draws(course: tuple[float, ...], sites: list[str], number: int, person: int) -> pd.DataFrame:
    donor, order = f"sim-patient-{number + 1}", np.arange(len(course))
    columns = {
        "domain": np.array(sites)[order * len(sites) // len(course)],
        "person": person,
        "condition": "cancer",
        "sex": "female",
        "tumour_fraction": course,
        "donor": donor,
        "date": pd.date_range(FIRST_DRAW, periods=len(course), freq=BETWEEN_DRAWS).astype(str),
        "event": np.where(order == 0, "treatment starts", ""),
    }
    return pd.DataFrame(columns, pd.Index([f"{donor}-{n + 1}" for n in order], name="sample_id"))
