"""A printable page for each of a week's samples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..plots import sketch
from ..plots.genome import GenomeAxis
from ..project.result import Result
from ..project.whole_result import whole_results


class PatientPage(NamedTuple):
    sample: str
    lines: dict[str, str]
    figures: list[tuple[str, str]]  # the SVG, and how to read it


def patient_pages(result: Result, subclones: bool) -> Iterator[PatientPage]:
    status = result.status()["status"]
    for domain, readouts in result.readouts(subclones).items():
        calls, z_scores = readouts.calls, readouts.z_scores
        axis = GenomeAxis(calls.copy_number.bins, sketch.MOST_POINTS) if calls else None
        if calls is not None:
            z_scores = calls.z_scores.get("chromosome")
        for sample, lines in whole_results(readouts, result.study.tables[domain].index).items():
            figures = []
            if calls is not None and axis is not None:
                caption = (
                    "Along the autosomes. Orange is gained, blue is lost, and grey has two copies."
                )
                figures.append((sketch.genome(calls.copy_number.of(sample), axis), caption))
            if z_scores is not None:
                caption = (
                    "Healthy people stay inside the grey band. A bar that is far beyond it stops "
                    "at the edge."
                )
                figures.append((sketch.z_bars(z_scores.loc[sample]), caption))
            yield PatientPage(
                str(sample), lines | {"Protocol": f"{domain} ({status[domain]})"}, figures
            )
