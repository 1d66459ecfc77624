"""A printable page for each of a week's samples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..plots import sketch
from ..plots.genome import GenomeAxis
from ..project.analyses.samples.lines import result_lines
from ..project.result import Result


class PatientPage(NamedTuple):
    sample: str
    lines: dict[str, str]
    figures: list[tuple[str, str]]  # the SVG, and how to read it


def patient_pages(result: Result, subclones: bool) -> Iterator[PatientPage]:
    status = result.status()["status"]
    for domain, scores in result.readouts(subclones).items():
        calls, z_scores = scores.copy_number, scores.z_scores
        axis = GenomeAxis(calls.bins, sketch.MOST_POINTS) if calls else None
        if scores.dosage:
            z_scores = scores.dosage.at("chromosome")
        for sample, lines in result_lines(scores, scores.ids).items():
            figures = []
            if calls is not None and axis is not None:
                caption = (
                    "Along the autosomes. Orange is gained, blue is lost, and grey has two copies."
                )
                figures.append((sketch.genome(calls.of(sample), axis), caption))
            if z_scores is not None:
                caption = (
                    "Healthy people stay inside the grey band. A bar that is far beyond it stops "
                    "at the edge."
                )
                figures.append((sketch.z_bars(z_scores.loc[sample]), caption))
            yield PatientPage(
                str(sample), lines | {"Protocol": f"{domain} ({status[domain]})"}, figures
            )
