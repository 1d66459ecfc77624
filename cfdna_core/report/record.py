"""The record of a run: what went in, what was chosen, and how to say so in a methods section."""

from __future__ import annotations

import json
import platform
from importlib.metadata import version
from typing import Any

from ..errors import counted
from ..methods.dagip import DAGIP
from ..project.project_file import Outcome
from ..project.run import Result, Run
from ..version import __version__

FORMAT, VERSION = "cfDNA Bridge run", 1
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "torch", "pot", "openTSNE", "plotly")
ICHORCNA = (
    "Adalsteinsson VA, et al. Scalable whole-exome sequencing of cell-free DNA reveals high "
    "concordance with metastatic tumors. Nature Communications 2017."
)


def versions() -> dict[str, str]:
    own = {"cfdna-bridge": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in LIBRARIES}


def run_json(outcome: Outcome, form: dict[str, Any], outputs: list[str]) -> bytes:
    """Enough for `cfdna-bridge repeat`, given the input files."""
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "project": outcome.project.describe(),
        "analyses": outcome.analyses if isinstance(outcome, Run) else [],
        "form": form,
        "simulated": outcome.project.is_simulated,
        "outputs": outputs,
        "versions": versions(),
    }
    if isinstance(outcome, Run):
        record["results"] = {label: _result(result) for label, result in outcome.results.items()}
    return json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n"


def methods_paragraph(result: Result) -> str:
    study, model, preparation = result.study, result.model, result.study.preparation
    sizes = ", ".join(
        f"{counted(len(table), 'sample')} in {d}" for d, table in study.tables.items()
    )
    steps = [
        f"smoothed over {preparation.smooth} bins" * (preparation.smooth > 1),
        "merged into wider bins" * (preparation.merged_into is not None),
        {"median": "divided by their autosomal median", "sum": "converted to shares"}.get(
            preparation.kind.level or "", ""
        ),
        "corrected for GC content by LOWESS"
        * any(map(preparation.corrects_gc, study.inputs.values())),
    ]
    prepared = ", ".join(filter(None, steps))
    learned_from = f"samples labelled '{study.control}'" if study.has_conditions else "all samples"
    if any(len(study.pairs(domain)[0]) for domain in study.sources):
        learned_from += " and replicate pairs"
    sentences = [
        f"Profiles ({preparation.kind.description}; "
        f"{counted(len(preparation.features), 'feature')}; "
        f"{sizes}) were {prepared + ', and ' if prepared else ''}analysed with cfDNA Bridge "
        f"{__version__}.",
        f"The domains were corrected toward {study.reference} by {model.method}, learned from "
        f"{learned_from}."
        if model.corrector.fitted.corrections
        else "No domain was corrected.",
        model.reason,
        "The result was checked by cross-validation with the correction refitted in each fold and "
        "related samples kept together, using a kernel classifier, Kolmogorov-Smirnov Q-Q plots "
        "against label permutations, and the survival of a planted change."
        * (not result.check.scores.empty),
        "Copy number was called with a hidden Markov model after ichorCNA, against the reference's "
        "controls less the sample's own donor." * (result.calls is not None),
    ]
    return " ".join(filter(None, sentences))


def citations(run: Run) -> list[str]:
    found = [DAGIP.citation]
    for result in run.results.values():
        found += [result.model.corrector.method.citation, ICHORCNA * (result.calls is not None)]
    return [citation for citation in dict.fromkeys(found) if citation]


def _result(result: Result) -> dict[str, Any]:
    model = result.model
    return {
        "kind": model.kind,
        "reference": model.reference,
        "method": model.method,
        "settings": model.settings,
        "reason": model.reason,
        "domains": result.status()["status"].to_dict(),
        "verdict": str(result.check.verdict).splitlines(),
    }
