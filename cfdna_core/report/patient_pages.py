"""A printable page for each of a week's samples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..plots import sketch
from ..plots.genome import GenomeAxis, chromosome_bars
from ..project.analyses.samples import lines
from ..project.result import Result
from ..scoring.copy_number.findings import changes_of


class PatientPage(NamedTuple):
    sample: str
    lines: dict[str, str]
    figures: list[tuple[str, str]]  # the SVG, and how to read it


def patient_pages(result: Result, subclones: bool) -> Iterator[PatientPage]:
    status = result.status()["status"]
    for domain, scores in result.readouts(subclones).items():
        if calls := scores.copy_number:
            axis, changes = GenomeAxis(calls.bins, sketch.MOST_POINTS), changes_of(calls)
        z_scores = scores.dosage.at("chromosome") if scores.dosage else scores.z_scores
        for sample, row in lines.shown_results(scores).iterrows():
            figures = (
                [(sketch.genome(calls.of(sample), axis), lines.GENOME_CAPTION)] if calls else []
            )
            if z_scores is not None and not row["failed"]:
                if calls:
                    bars = chromosome_bars(z_scores.loc[sample], changes[sample])
                    caption = lines.CHROMOSOMES_CAPTION
                else:
                    bars = sketch.feature_bars(z_scores.loc[sample], result.colours[domain])
                    caption = lines.profile_caption(result.model.preparation.features)
                figures.append((sketch.z_bars(bars), caption))
            words = lines.result_lines(row) | {"Protocol": f"{domain} ({status[domain]})"}
            yield PatientPage(str(sample), words, figures)
