"""The exhibits of each donor's page, and of the whole cohort."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial

import pandas as pd

from .... import plots
from ....errors import capitalised, counted
from ....lazy import cached_property
from ....model.monitoring import Courses
from ....plots.theme import Colours
from ....scoring.following.course import Point
from ...analysis import Banner, Exhibit, Exhibits
from . import words

TREND = (
    "A vertical bar is the 95% interval, and a grey dash the draw's detection limit. A draw in "
    "which nothing is detected is drawn at its limit: any tumour is likely to lie below."
)
GENOMES = (
    "Coverage along the autosomes. Orange is a called gain, and blue a loss. Of many draws, the "
    "highest and the last are shown."
)
COHORT = "A row per patient, in days from the first draw. A larger dot is more tumour."
MOST_DRAWN = 40  # donors in one figure: a printed page


class Donors:
    def __init__(self, courses: Courses, colours: Colours) -> None:
        self.colours, self.grid = colours, courses.draws["reading"].iloc[0].draw.panel.grid
        self.doubts = words.doubts(courses)
        self.points: dict[str, list[Point]] = {}
        self.events: dict[str, list[tuple[float, str, str]]] = defaultdict(list)
        # Of each draw without a date or without a profile, whether it is known to hold tumour.
        self.unplaced: dict[str, list[bool]] = defaultdict(list)
        for row in pd.concat([courses.draws, courses.others]).itertuples():
            when = words.when(row.date, row.day)
            if row.event and when:
                self.events[row.donor].append((row.day, when, row.event))
            if row.donor and when and pd.notna(row.reading):
                self.points.setdefault(row.donor, []).append(Point(row.day, when, row.reading))
            elif row.domain or not row.event:
                self.unplaced[row.donor].append(pd.notna(row.reading) and row.reading.detected)
        for points in self.points.values():
            points.sort(key=lambda point: (point.day, point.reading.rank))

    @cached_property
    def axis(self) -> plots.genome.GenomeAxis:
        return plots.genome.GenomeAxis(self.grid.autosomal_bins, plots.sketch.MOST_POINTS)

    def banner(self) -> Banner:
        states = Counter(words.state(points) for points in self.points.values())
        tally = ", ".join(f"{states[state]:,} {state}" for state in words.STATES if state in states)
        is_clear = states.keys() <= words.UNDETECTED and not self.doubts
        headline = f"{counted(len(self.points), 'patient')}: {tally}"
        return Banner("good" if is_clear else "caution", headline, self.doubts)

    def sentence(self, donor: str) -> str:
        return words.sentence(self.points[donor], self.unplaced[donor])

    def overview(self) -> Exhibits:
        donors = list(self.points)
        for first in range(0, len(donors), MOST_DRAWN):
            some = {donor: self.points[donor] for donor in donors[first : first + MOST_DRAWN]}
            build = partial(plots.course.cohort, some, self.colours)
            yield Exhibit(f"cohort/{first}", "Every patient's course", COHORT, build)
        latest = {"latest_draw": {donor: self.sentence(donor) for donor in donors}}
        build = pd.DataFrame(latest).rename_axis("donor").copy
        yield Exhibit("latest", "Where each patient stands", "", build)

    def trend(self, donor: str, key: str = "") -> Exhibit:
        events = {(day, event) for day, _, event in self.events[donor]}
        build = partial(plots.course.trend, self.points[donor], events, self.colours)
        return Exhibit(f"trend/{donor}/{key}", self.sentence(donor), TREND, build)

    def page(self, donor: str) -> Exhibits:
        points, events = self.points[donor], sorted(set(self.events[donor]))
        yield self.trend(donor)
        caption = " ".join(
            [words.TABLE, *(f"{capitalised(when)}: {event}." for _, when, event in events)]
        )
        yield Exhibit(f"draws/{donor}", "", caption, partial(words.table, points))
        yield Exhibit(
            f"genomes/{donor}", "", GENOMES, partial(plots.course.genomes, points, self.axis)
        )
