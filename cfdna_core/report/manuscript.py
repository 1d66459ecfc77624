"""One zip for a manuscript: the report's figures with their numbers, methods and references."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pandas as pd
import plotly.graph_objects as go
import plotly.io

from .. import progress
from ..io.writers import csv_bytes, zip_bytes
from ..plots import contents, vector
from ..plots.theme import TEMPLATE
from ..project.headings import has_labels
from ..project.run import Run
from ..references import bibtex
from ..version import __version__
from . import record
from .page import SVG_TEXT, coded_run, sections

SIMULATED = "Simulated data: these are not real patients."


def manuscript_zip(run: Run, coded: bool = False) -> bytes:
    return zip_bytes(_files(run, coded))


def _files(run: Run, coded: bool) -> Iterator[tuple[str, bytes]]:
    run, hide, _ = coded_run(run, coded)
    stamp = SIMULATED if run.project.is_simulated else ""
    legends = []
    shown = [
        (part.heading, x) for part in sections(run) for x in part.exhibits if not x.lists_samples
    ]
    for number, (heading, exhibit) in enumerate(progress.steps(shown, "Drawing the figures"), 1):
        # A key may go on with a user's name, which is no safe name for a file.
        built, stem = exhibit.build(), f"{number:02}_{re.split(r'[^a-z_]', exhibit.key)[0]}"
        if isinstance(built, pd.DataFrame):
            yield f"tables/{stem}.csv", csv_bytes(hide(built), index=has_labels(built))
        elif isinstance(built, str):
            yield f"figures/{stem}.svg", SVG_TEXT.sub(lambda text: hide(text[0]), built).encode()
        elif built.layout.template != go.layout.Template(TEMPLATE):
            # A plug-in's figure may be of any sort, and only our own can be drawn again.
            yield f"figures/{stem}.json", plotly.io.to_json(hide(built.to_dict())).encode()
        else:
            yield f"figures/{stem}.svg", vector.svg(built, hide, stamp)
            yield f"figures/{stem}.csv", csv_bytes(hide(contents.source_data(built)))
        legends.append(f"{stem} ({heading}). {exhibit.title.removesuffix('.')}. {exhibit.caption}")
    for name, paragraphs in {"legends": legends, "methods": record.methods_paragraphs(run)}.items():
        yield (
            f"{name}.txt",
            "\n\n".join(hide([*filter(None, [stamp]), *paragraphs])).encode() + b"\n",
        )
    citations = [f"cfDNA Bridge, version {__version__}.", *record.citations(run)]
    yield "references.bib", "\n".join(map(bibtex, citations)).encode()
