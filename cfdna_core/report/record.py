"""The record of a run: what went in, what was chosen, and how to say so in a methods section."""

from __future__ import annotations

import platform
from importlib.metadata import distributions
from itertools import islice
from typing import Any

from ..data.matching import overridden_domains
from ..data.study import Study
from ..errors import counted, listing
from ..model.model import Model
from ..parameters import settings_in_words
from ..project.analyses import ANALYSES
from ..project.result import Result, StudyResult
from ..project.run import ALL_KINDS, Run
from ..project.uploads import with_side_file
from ..references import Reference
from ..version import __version__

FORMAT, VERSION = "cfDNA Bridge run", 3
LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "torch", "pot", "openTSNE", "plotly")


def versions() -> dict[str, str]:
    own = {"cfdna-bridge": __version__, "python": platform.python_version()}
    # A library that is not installed, as torch may not be, is left out.
    return own | {
        name: each.version for name in LIBRARIES for each in islice(distributions(name=name), 1)
    }


def run_record(run: Run, form: dict[str, Any], outputs: list[str]) -> dict[str, Any]:
    """What run.json holds: enough for `cfdna-bridge repeat`, given the input files."""
    project = run.project
    if project.is_weekly:  # a plan may still be loaded, and plays no part
        project = with_side_file(project, "plan", None)
    record = {
        "format": FORMAT,
        "format_version": VERSION,
        "project": project.describe(),
        "analyses": run.analyses,
        "form": form,
        "simulated": run.project.is_simulated,
        "outputs": outputs,
        "versions": versions(),
    }
    if run.project.is_weekly:
        record["model_checksum"] = next(iter(run.results.values())).model.checksum
    else:
        record["results"] = {label: _result(result) for label, result in run.results.items()}
    return record


def methods_paragraphs(run: Run) -> list[str]:
    """One for each kind, and one for what was found in all kinds together."""
    by_label = {label: fit_sentences(result) for label, result in run.results.items()}
    by_label[ALL_KINDS] = []
    paragraphs = []
    for label, sentences in by_label.items():
        sentences += [each.analysis.methods for each in run.outputs(label) if each.analysis.methods]
        if sentences:
            paragraphs.append(" ".join(sentences))
    return paragraphs


def citations(run: Run) -> list[Reference | str]:
    found = [result.model.corrector.method.citation for result in run.results.values()]
    found += [ANALYSES[name].citation for name in run.analyses]
    return [citation for citation in dict.fromkeys(found) if citation]


def _of_new_samples(result: Result) -> list[str]:
    model = result.model
    return [
        f"The profiles went through a saved model toward {model.reference}, without a refit, and "
        f"were compared with the controls that it summarises. Its method was {model.variant}.",
        *_of_method(model),
    ]


def fit_sentences(result: Result) -> list[str]:
    if not isinstance(result, StudyResult):
        return _of_new_samples(result)
    study, model, preparation = result.study, result.model, result.study.preparation
    sizes = ", ".join(f"{counted(len(t), 'sample')} in {d}" for d, t in study.tables.items())
    features, steps = counted(len(preparation.features), "feature"), _preparation_steps(study)
    prepared = f"{', '.join(steps)}, and " if steps else ""
    sentences = [
        f"Profiles ({preparation.kind.description}; {features}; {sizes}) were {prepared}analysed "
        f"with cfDNA Bridge {__version__}."
    ]
    verdict, method = result.check.verdict, model.corrector.method
    if corrected := list(verdict.corrected):
        sentences.append(
            f"The profiles of {listing(corrected, len(corrected))} were corrected toward "
            f"'{study.reference}' with {model.variant}, learned from {_learned_from(result)}."
        )
        if overridden := [d for d in overridden_domains(model.screened) if d in corrected]:
            sentences.append(
                f"For {listing(overridden, len(overridden))}, the check for confounding was "
                "overridden: other samples stood in for controls, so disease may have been removed."
            )
        sentences += [
            f"'{domain}' got an offset from its pairs with '{model.screened.links[domain]}'."
            for domain in model.corrector.linked
        ]
    elif method.has_signatures:
        sentences.append(
            f"No domain was corrected, and signatures were found with {model.variant}."
        )
    else:
        sentences.append("No domain was corrected.")
    if corrected or method.has_signatures:
        sentences += _of_method(model)
    if method.corrects:
        left = model.uncorrected.items()
        sentences += [f"'{domain}' was left uncorrected, since {why}." for domain, why in left]
    if method.has_signatures:
        chosen = (
            ", a number chosen on held-out samples" if "rank_curve" in model.diagnostics else ""
        )
        sentences.append(f"The model has {counted(len(model.signatures), 'signature')}{chosen}.")
    if model.reason:
        sentences.append(f"The method was chosen automatically. {model.reason}")
    if checked := [domain for domain, row in verdict.corrected.items() if row.bias != "unchecked"]:
        sentences.append(
            f"The correction of {listing(checked, len(checked))} was checked by cross-validation, "
            "refitted in each fold with related samples kept together, using the features' mean "
            "difference, a kernel classifier, Kolmogorov-Smirnov Q-Q plots against label "
            "permutations, and the survival of a planted change."
        )
    if corrected:
        sentences.append(f"The verdict was: {verdict.headline}.")
    if model.calibration.cancer_score:
        sentences.append(
            "The cancer score is the sum of a sample's projection on the cases' mean difference "
            "and the logarithm of its Mahalanobis distance from its own domain's controls, both "
            "under a factor model of the controls, and standardised on that domain's held-out "
            "controls, which also set its cut-off at 95% specificity. A corrected domain without "
            "controls is measured against the reference's, and has no cut-off."
        )
    return sentences


def _of_method(model: Model) -> list[str]:
    """What the variant does, and the settings that were changed."""
    method, settings = model.corrector.method, model.settings
    effective, usual = method.in_effect(settings), {"as_published": settings.get("as_published")}
    changed = {x: value for x, value in effective.items() if value != method.in_effect(usual)[x]}
    sentences = [
        method.variant(settings).account.format(**effective),
        method.about_fit(model.corrector.fitted),
    ]
    if changed:
        sentences.append(f"Settings other than the defaults were {settings_in_words(changed)}.")
    return list(filter(None, sentences))


def _learned_from(result: StudyResult) -> str:
    study, model = result.study, result.model
    method = model.corrector.method
    learns_from_cases = method.learns_from_cases(model.settings)
    if not study.has_conditions or (learns_from_cases and method.has_signatures):
        learned = "all samples"
    else:
        learned = f"samples labelled {study.control_name}"
        if learns_from_cases:
            learned += " and cases of matching conditions"
    if method.variant(model.settings).uses_pairs and any(
        len(study.pairs(domain)[0]) for domain in study.sources
    ):
        learned += ", and from replicate pairs"
    if set_aside := len(model.set_aside):
        learned += f" (screening set aside {set_aside:,})"
    return learned


def _preparation_steps(study: Study) -> list[str]:
    preparation = study.preparation
    steps = {
        f"smoothed over {preparation.smooth} bins": preparation.smooth > 1,
        "merged into wider bins": preparation.merged_into is not None,
        "divided by their autosomal median": preparation.kind.level == "median",
        "converted to shares": preparation.kind.level == "sum",
        "corrected for GC content by LOWESS": study.is_gc_corrected,
    }
    return [step for step, is_taken in steps.items() if is_taken]


def _result(result: StudyResult) -> dict[str, Any]:
    model = result.model
    return {
        "kind": model.kind,
        "reference": model.reference,
        "method": model.method,
        "variant": model.variant,
        "settings": model.corrector.method.in_effect(model.settings),
        "reason": model.reason,
        "domains": result.status()["status"].to_dict(),
        "set_aside": model.set_aside.reset_index().to_dict("records"),
        "verdict": str(result.check.verdict).splitlines(),
    }
