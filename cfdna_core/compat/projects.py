"""The content of an older project file or run.json, as today's format holds it."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from ..io.readers.options import AS_BEFORE
from .models import NO_FIGURES, Content

STANDARD_ERRORS = 2.13  # to each end of format 1's interval: Student's t for five folds, at 90%
CHOICES_OF_FORMAT_3: Content = {"dates": None, "is_of_format_2": True, "particulars": {}}
MERGED = "new_samples"  # an analysis that every week had. Its successor is added unasked


def current_project(content: Content, kind_of: Callable[[bytes], str]) -> Content:
    """`kind_of` reads the kind from a saved model."""
    if content["format_version"] == 1:
        content = _project_from_format_1(content, kind_of)
    if content["format_version"] == 2:
        content["analyses"].pop(MERGED, None)
        _answer_as_before(content["project"])
        for detection in (content["analyses"].get("detection") or {}).values():
            detection["by_condition"] = pd.DataFrame()
        for validation in (content["analyses"].get("validation") or {}).values():
            validation["known_truth"] = pd.DataFrame(columns=["domain"])
        for label, fit in content["fits"].items():
            content["project"]["parts"][label]["kind"] = kind_of(fit["model"])
            verdict, scores = fit["check"]["verdict"], fit["check"]["scores"]
            scores["confidence"] = NO_FIGURES["confidence"]
            verdict["by_domain"] = {
                domain: {"doubts_pairs": False} | each | _figures(scores, domain, each)
                for domain, each in verdict["findings"].items()
            }
    return content


def _figures(scores: pd.DataFrame, domain: str, verdict: Content) -> Content:
    """Up to format 2, a verdict's figures were only among its scores."""
    if scores.empty or not verdict["is_corrected"] or domain not in set(scores["domain"]):
        return NO_FIGURES
    row, figures = scores.set_index(["domain", "stage"]).loc[domain, "after"], dict(NO_FIGURES)
    for figure, score in {"removed": "bias_removed", "kept": "signal_kept"}.items():
        if pd.notna(row[score]) and (figure, verdict["biology"]) != ("kept", "unchecked"):
            figures[figure] = [row[score + end] for end in ("", "_low", "_high")]
    return figures


def current_record(content: Content) -> Content:
    """Of a run.json."""
    if content["format_version"] == 1:
        kinds = {label: each["kind"] for label, each in content.get("results", {}).items()}
        content["project"] = _inputs_from_format_1(content["project"], kinds)
    if content["format_version"] <= 2:
        _answer_as_before(content["project"])
        content["form"]["manuscript"] = False
    return content | {"analyses": [name for name in content["analyses"] if name != MERGED]}


def _answer_as_before(project: Content) -> None:
    """What is asked about now, in the way that format 2 took it."""
    project["choices"] |= CHOICES_OF_FORMAT_3
    for upload in (upload for part in project["parts"].values() for upload in part["uploads"]):
        upload["options"] = {"column": AS_BEFORE, "labels": "features"} | upload["options"]


def _project_from_format_1(old: Content, kind_of: Callable[[bytes], str]) -> Content:
    results = old.get("results", {})
    for result in results.values():
        _add_intervals(result["check"]["scores"])
    analyses: Content = dict.fromkeys(old.get("analyses", ()))
    for name in ("comparison", "transfer"):
        if found := {label: x[name] for label, x in results.items() if x[name] is not None}:
            analyses[name] = found
    if old.get("detection"):
        analyses["detection"] = {"": old["detection"]}
    kinds = {label: kind_of(result["model"]) for label, result in results.items()}
    project = _inputs_from_format_1(old["project"], kinds)
    place = {
        "has_results": True,
        "step": "results",
        "is_applying": "model" in project["files"],
        "is_comparable": False,
        "zones": {
            label: [upload["domain"] for upload in part["uploads"]]
            for label, part in project["parts"].items()
        },
    }
    return {
        "format_version": 2,
        "project": project,
        "place": place,
        "fits": {label: each | {"fold_seed": 0} for label, each in results.items()},
        "analyses": analyses,
    }


def _inputs_from_format_1(old: Content, kinds: dict[str, str]) -> Content:
    """Its runs guessed some kinds that are asked about now, asked nothing about conditions or new
    batches, and knew no covariates."""
    for label, kind in kinds.items():
        old["parts"][label]["kind"] = kind
    added: Content = {
        "control": [old["choices"]["control"]],
        "sheet_encoding": None,
        "worksheets": {},
        "condition": "",
        "covariates": [],
        "trust": [],
        "pregnancies": False,
        "new_batches": None,
        "criteria": {},
    }
    return old | {"choices": old["choices"] | added, "edits": {}}


def _add_intervals(scores: pd.DataFrame) -> None:
    """Format 1 kept only the standard errors over its folds."""
    for name in scores.columns.intersection(["bias_removed", "signal_kept"]):
        reach = STANDARD_ERRORS * scores[f"{name}_se"]
        scores[f"{name}_low"], scores[f"{name}_high"] = scores[name] - reach, scores[name] + reach
    if "bias_removed_high" in scores:
        scores["bias_removed_high"] = scores["bias_removed_high"].clip(upper=1)
