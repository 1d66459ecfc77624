"""Planted mixtures, and the NMF methods called without the workflow around them."""

from __future__ import annotations

from dataclasses import replace
from string import ascii_lowercase

import numpy as np

from cfdna_core.frontend import KINDS
from cfdna_core.methods import nmf
from cfdna_core.methods.base import DomainProfiles, Match, Space, Training
from cfdna_core.methods.nmf.newton import shares
from cfdna_core.parameters import resolve
from cfdna_core.simulation.biology import LENGTHS, length_signatures
from cfdna_core.simulation.protocols import length_bias


def sigmoid_filter(rng):
    return np.exp(length_bias(rng))


def sequenced(rng, expected, depth=2e6):
    return shares(rng.poisson(shares(expected) * depth).astype(float))


def people(rng, count, tumour=(0.0, 0.0)):
    """Expected histograms, with tumour fractions drawn from a range."""
    fraction = rng.uniform(*tumour, (count, 1))
    weights = rng.dirichlet([22, 10, 5, 1.5], count) * (1 - fraction)
    weights[:, -1:] += fraction
    return weights @ length_signatures()


def cohort(values, controls=None):
    """The first `controls` rows are controls; by default all."""
    rows = np.arange(len(values))
    is_control = rows < (len(values) if controls is None else controls)
    return DomainProfiles(values, is_control, np.where(is_control, "control", "cancer"), rows)


def training(*cohorts, lengths=LENGTHS, pairs=0, **options):
    """The domains are 'a' (the reference), 'b' and so on. One without controls has no match."""
    # In a study, people's codes are shared across domains; here each domain has its own people.
    firsts = np.cumsum([0, *(len(each.values) for each in cohorts)])
    named = {
        name: replace(each, group=each.group + first)
        for name, each, first in zip(ascii_lowercase, cohorts, firsts)
    }
    values = np.vstack([each.values for each in cohorts])
    floor = np.where(values > 0, values, 1).min(axis=0) / 2
    space = Space(KINDS["motifs" if lengths is None else "lengths"], floor, lengths=lengths)
    matches = {}
    for domain, own in list(named.items())[1:]:
        rows = [np.flatnonzero(each.is_control) for each in (own, cohorts[0])]
        if len(rows[0]):
            matches[domain] = Match(*rows, np.arange(pairs), np.arange(pairs))
    has_conditions = not all(each.is_control.all() for each in cohorts)
    return Training(space, named, "a", matches, has_conditions, **options)


def fitted(method, data, **settings):
    return method.fit(data, resolve(method.parameters, settings, method.name))


def all_weights(fit, data):
    return np.vstack(
        [
            nmf.weights(fit.shared, fit.corrections.get(domain), each.values, data.space)
            for domain, each in data.cohorts.items()
        ]
    )


def error_left(factor, true_filter, profiles):
    """The distance from the truth after correction, as a share of the distance before."""
    biased = profiles * true_filter
    after, before = (np.abs(shares(biased * f) - shares(profiles)).sum() for f in (factor, 1))
    return after / before
