"""Perrot's joint estimate of a transport plan and a linear map, in the leading components."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .. import progress
from ..numerics.influence import headcount, shared_directions
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical
from ..parameters import Parameter, Settings
from ..references import Reference
from . import plans
from .base import Arrays, Fitted, Method, Space, Training, Variant

MAX_SAMPLES = 300  # per side; the plan has a cell for every two samples, and is solved many times
# With as many components as people, the map could return another patient's profile.
PEOPLE_PER_COMPONENT = 5
PLAN_ROUNDS, MAP_STEPS = 10, 5  # POT's outer and inner iterations: more fit closer, and slower


def fit(training: Training, settings: Settings) -> Fitted:
    corrections, used = {}, {}
    for domain in progress.steps(training.matches, "Fitting the linear map"):
        corrections[domain], plan = _fit_domain(training, domain, settings)
        if plan:
            used[domain] = plan
    return Fitted(corrections, diagnostics=plans.as_diagnostics(used))


def _fit_domain(
    training: Training, domain: str, settings: Settings
) -> tuple[Arrays, plans.UsedPlan | None]:
    source, reference = map(training.space.to_centred_free, training.comparable(domain))
    people = training.people(domain)
    fewest = min(map(headcount, people))
    count = max(min(settings["components"], fewest // PEOPLE_PER_COMPONENT), 1)
    centred = np.vstack([rows - rows.mean(axis=0) for rows in (source, reference)])
    scale = at_least_typical(centred.std(axis=0))
    _, directions = principal_directions(centred / scale, count)
    directions = shared_directions(centred / scale, directions, np.concatenate(people), groups=2)
    reader, identity = (directions / scale).T, np.eye(len(directions))
    unit = max((centred @ reader).std() if len(directions) else 0, 1e-12)

    pairs = training.replicates(domain)
    paired = len(pairs[0]) >= max(MAPPING_TRANSPORT.min_samples, len(source) / 2)
    own, theirs = map(training.space.to_centred_free, pairs) if paired else (source, reference)
    start, end = own.mean(axis=0), theirs.mean(axis=0)
    own, theirs = (own - start) @ reader / unit, (theirs - end) @ reader / unit
    used = None
    if not len(directions):
        linear = identity
    elif paired:  # the plan is known, which leaves a ridge regression toward the identity
        ridge = settings["eta"] * len(own) * identity
        linear = np.linalg.solve(own.T @ own + ridge, own.T @ theirs + ridge)
    else:
        from ot.mapping import joint_OT_mapping_linear

        rng, match = np.random.default_rng(training.seed), training.matches[domain]
        rows, columns = (rng.permutation(len(side))[:MAX_SAMPLES] for side in (own, theirs))
        plan, linear = joint_OT_mapping_linear(
            own[rows],
            theirs[columns],
            eta=settings["eta"],
            numItermax=PLAN_ROUNDS,
            numInnerItermax=MAP_STEPS,
        )
        used = plans.UsedPlan(
            pd.DataFrame(plan, match.source[rows], match.reference[columns]),
            plans.PlanRules(
                np.zeros(len(rows)), np.zeros(len(columns)), "after", reader=reader / unit
            ),
        )
    writer = (linear - identity) @ (directions * scale)
    # The same map about the comparable people's mean, since the pairs' own must not be saved.
    centre = source.mean(axis=0)
    shift = end - start + (centre - start) @ reader @ writer
    return {"centre": centre, "shift": shift, "reader": reader, "writer": writer}, used


def apply(arrays: Arrays, values: np.ndarray, space: Space) -> np.ndarray:
    scores = (space.to_centred_free(values) - arrays["centre"]) @ arrays["reader"]
    return space.kind.shift(values, arrays["shift"] + scores @ arrays["writer"])


MAPPING_TRANSPORT = Method(
    name="mapping_transport",
    title="Mapping transport",
    default=Variant(
        "The joint linear map of Perrot et al. (2016) was fitted in the leading principal "
        "components, after removing the offset, and not on all features as in that paper."
    ),
    summary="Learn one linear map together with a transport plan. It mixes the domains well, but "
    "can distort tumour signal.",
    fit=fit,
    apply=apply,
    min_samples=5,
    diagnostics=plans.DIAGNOSTICS,
    parameters=(
        Parameter("components", int, 10, "The most principal components that are mapped.", 1, 100),
        Parameter("eta", float, 0.001, "How strongly the map is held to the identity.", 1e-9, 1000),
    ),
    citation=Reference(
        ("Perrot, M.", "Courty, N.", "Flamary, R.", "Habrard, A."),
        "Mapping estimation for discrete optimal transport",
        "NeurIPS",
        2016,
    ),
)
