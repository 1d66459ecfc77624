"""`Model.monitor`, on tumours planted in simulated and in real healthy people."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import needs_shared, real

import cfdna_core
from cfdna_core import InputError, Site, simulate

SPARE = 120  # healthy libraries on each protocol that the model never sees


class Lab:
    """A model of `old` and `new`, and unseen healthy libraries to plant tumours in."""

    def __init__(self, model, healthy, seed=0):
        self.model, self.healthy, self.rng = model, healthy, np.random.default_rng(seed)
        grid = model.panel("old").grid
        self.arms = grid.arms.reindex(healthy["old"].columns)
        self.autosomal_arms = grid.arms[grid.autosomes].unique()

    def tumour(self):
        """Copies gained or lost, by bin."""
        changes = self.rng.permutation(np.resize([-1, 0, 0, 0, 1], len(self.autosomal_arms)))
        return self.arms.map(dict(zip(self.autosomal_arms, changes))).fillna(0).to_numpy()

    def on(self, *arms):
        return self.arms.isin(arms).to_numpy(float)

    def follow(self, courses):
        """A course is a list of (domain, factor by bin). Each draw is another library."""
        rows = {"old": {}, "new": {}}
        sheet = {}
        for donor, course in enumerate(courses):
            libraries = {d: list(self.rng.permutation(len(t))) for d, t in self.healthy.items()}
            for day, (domain, factor) in enumerate(course):
                counts = self.healthy[domain].iloc[libraries[domain].pop()].to_numpy(int)
                kept = self.rng.binomial(counts, np.minimum(factor, 1))
                added = self.rng.poisson(counts * np.maximum(factor - 1, 0))
                rows[domain][f"{donor}-{day}"] = kept + added
                sheet[f"{donor}-{day}"] = {"donor": f"d{donor}", "day": day}
        self.sheet = pd.DataFrame(sheet).T
        self.tables = {d: pd.DataFrame(own, self.arms.index).T for d, own in rows.items() if own}
        return self.model.monitor(self.tables, self.sheet)

    def course(self, tumour, *draws, own=1):
        return [(domain, own * (1 + fraction * tumour / 2)) for domain, fraction in draws]


@cache
def simulated():
    study = simulate(
        "coverage",
        {"old": Site(40 + SPARE, bias=0, depth=1), "new": Site(40 + SPARE, depth=1)},
        seed=3,
    )
    model = cfdna_core.fit({d: t[:40] for d, t in study.tables.items()})
    women = study.samples.query("sex == 'female'").index
    men = study.tables["old"][40:].drop(women, errors="ignore")
    return model, {d: t[40:][t.index[40:].isin(women)] for d, t in study.tables.items()}, men


@cache
def two_sequencers():
    hiseq, novaseq, sheet = real("coverage-two-sequencers", "hiseq", "novaseq", "samples")
    spare = {"new": novaseq[:3]}
    is_twin = sheet["specimen"][hiseq.index].isin(sheet["specimen"][spare["new"].index])
    spare["old"] = hiseq[
        is_twin
        | (
            ~sheet["specimen"].duplicated(keep=False)[hiseq.index]
            & (np.arange(len(hiseq)) % 4 == 0)
        )
    ]
    tables = {"old": hiseq.drop(spare["old"].index), "new": novaseq[3:]}
    return cfdna_core.fit(tables, samples=sheet.drop(columns="domain")), spare


@pytest.fixture
def lab():
    return Lab(*simulated()[:2])


@pytest.fixture(params=["simulated", pytest.param("real", marks=needs_shared)])
def any_lab(request):
    return Lab(*(simulated()[:2] if request.param == "simulated" else two_sequencers()))


def last(trend):
    return trend.groupby("donor").tail(1)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0, 0.003, 0.01, 0.03, 0.2])
def test_a_stable_tumour_is_seldom_called_changed_across_a_change_of_kit(any_lab, level):
    draws = ("old", 0.15), ("old", level), ("new", level)
    trend = last(any_lab.follow([any_lab.course(any_lab.tumour(), *draws) for _ in range(200)]))
    assert trend["protocol_changed"].all()
    assert (trend["change"] != "within the noise").mean() <= 0.06
    assert (trend["flag"] == "").all()


@pytest.mark.slow
@pytest.mark.parametrize("later", ["old", "new"])
def test_a_twofold_rise_from_one_percent_is_called(any_lab, later):
    draws = ("old", 0.15), ("old", 0.01), (later, 0.02)
    trend = last(any_lab.follow([any_lab.course(any_lab.tumour(), *draws) for _ in range(200)]))
    assert (trend["change"] == "up").mean() >= 0.95
    assert (trend["change_since_first"] == "down").all()


@pytest.mark.slow
@pytest.mark.parametrize("first", [0.03, 0.04, 0.06, 0.1, 0.3, 0.7])
def test_blanks_intervals_and_limits_hold_however_clear_the_first_tumour(any_lab, first):
    def later(level):
        draws = ("old", first), ("new", level)
        return last(any_lab.follow([any_lab.course(any_lab.tumour(), *draws) for _ in range(150)]))

    blank, plain = later(0), later(0.01)
    assert blank["detected"].mean() <= 0.04
    assert (
        plain["tumour_fraction_low"].le(0.01) & plain["tumour_fraction_high"].ge(0.01)
    ).mean() >= 0.88
    on_pattern = blank.query("pattern_from != ''")
    if first >= 0.04:
        found = later(on_pattern["detection_limit"].median()).query("pattern_from != ''")
        assert len(on_pattern) > 120 and found["detected"].mean() >= 0.85


def test_a_later_draw_changes_no_earlier_one_and_rows_may_come_in_any_order(lab):
    levels = [0, 0.08, 0.005, 0, 0.3, 0.01, 0, 0, 0, 0.002, 0.02]
    trend = lab.follow([lab.course(lab.tumour(), *(("old", f) for f in levels))])
    assert trend.index.tolist() == [f"0-{day}" for day in range(11)]
    assert trend["measured_by"].tolist() == ["this draw alone"] * 2 + ["the earlier tumour"] * 9
    assert trend["pattern_from"].tolist()[2:6] == ["0-1", "0-1", "0-1", "0-4"]
    assert trend["tumour_fraction"].tolist() == pytest.approx(levels, rel=0.1, abs=0.003)
    earlier = lab.model.monitor({"old": lab.tables["old"][3::-1]}, lab.sheet[::-1])
    pd.testing.assert_frame_equal(earlier, trend[:4])


def test_without_an_earlier_tumour_a_draw_has_its_ordinary_result(lab):
    trend = lab.follow([lab.course(lab.tumour(), ("new", 0), ("new", 0.1))])
    ordinary = lab.model.copy_number(lab.tables["new"], "new").summary()
    columns = ["tumour_fraction", "tumour_fraction_low", "tumour_fraction_high", "detection_limit"]
    np.testing.assert_allclose(trend[columns], ordinary[columns])
    assert trend["detected"].tolist() == [False, True] and trend["change"].tolist() == ["", "up"]


@pytest.mark.parametrize("first", [0.06, 0.3])
@pytest.mark.parametrize("dose", [0.03, 0.1, 0.5, -0.5])
@pytest.mark.parametrize("where", ["one bin", "four bins", "a chromosome"])
def test_what_is_in_every_draw_does_not_read_as_tumour(lab, where, dose, first):
    size = {"one bin": 1, "four bins": 4, "a chromosome": 99}[where]
    own = 1 + dose * lab.on("20p", "20q") * (lab.on("20p", "20q").cumsum() <= size)
    draws = ("old", first), ("old", 0), ("new", 0.01), ("new", first)
    tumours = [lab.tumour() for _ in range(5)]
    trend = lab.follow([lab.course(tumour, *draws, own=own) for tumour in tumours])
    by_day = trend.set_index("day")
    assert by_day.loc[1, "tumour_fraction"].max() < 0.003 and by_day.loc[1, "detected"].sum() <= 1
    assert by_day.loc[2, "detected"].all()
    # A variant that the tumour's opposite change hid cannot be told from a new one.
    is_hidden = np.repeat([(tumour * (own - 1) < 0).any() for tumour in tumours], len(draws))
    assert (trend["flag"] == "").all() and (trend["new_changes"][~is_hidden] == "").all()


def test_a_new_gain_is_named_whether_or_not_the_old_tumour_is_left(lab):
    tumour, new = lab.tumour() * (1 - lab.on("8p", "8q")), 1 + 0.05 * lab.on("8q")
    first = lab.course(tumour, ("old", 0.2))
    trend = last(lab.follow([first + lab.course(tumour, ("new", f), own=new) for f in (0, 0.1)]))
    assert trend["new_changes"].tolist() == ["gain of 8q"] * 2
    assert trend["detected"].tolist()[1] and (trend["flag"] == "").all()


def test_another_tumour_is_flagged_never_reads_as_gone_and_both_are_followed(lab):
    hers, other = lab.tumour(), lab.tumour()
    course = [(hers, 0.2), (other, 0.15), (hers, 0.006), (other, 0.006), (lab.tumour(), 0.02)]
    trend = lab.follow([[draw for t, f in course for draw in lab.course(t, ("old", f))]])
    assert trend["detected"].all()
    assert (trend["flag"] != "").tolist() == [False, True, False, False, True]
    assert trend["pattern_from"].tolist()[2:4] == ["0-0", "0-1"]
    assert trend["tumour_fraction"].iloc[1] == trend["ordinary_fraction"].iloc[1]


def test_a_draw_of_the_other_sex_is_flagged_and_no_change_is_counted_from_it(lab):
    lab.follow([lab.course(lab.tumour(), ("old", 0.1), ("old", 0.1), ("old", 0.1))])
    lab.tables["old"].loc["0-1"] = simulated()[2].iloc[0].astype(int)
    for sheet in (lab.sheet, lab.sheet.assign(sex="f")):
        trend = lab.model.monitor(lab.tables, sheet)
        assert trend["flag"].str.contains("is male").tolist() == [False, True, False]
        assert trend["change"].tolist() == ["", "", "within the noise"]


def test_a_failed_draw_has_no_result_and_an_undated_one_stands_alone(lab):
    lab.follow([lab.course(lab.tumour(), *[("old", 0.1)] * 4)])
    lab.tables["old"].loc["0-1"] //= 3000
    lab.sheet.loc["0-3", "day"] = None
    trend = lab.model.monitor(lab.tables, lab.sheet)
    assert trend["result"].tolist() == ["detected", "no call: failed QC", "detected", "detected"]
    assert trend.loc["0-1", ["tumour_fraction", "detection_limit", "detected"]].isna().all()
    assert trend["change"].tolist() == ["", "", "within the noise", ""]


def test_it_says_what_it_needs(lab):
    lab.follow([lab.course(lab.tumour(), ("old", 0.1))])
    with pytest.raises(InputError, match="'donor' and a 'date' or 'day'"):
        lab.model.monitor(lab.tables, lab.sheet[["donor"]])
    lengths = simulate("lengths", {"old": Site(8)})
    with pytest.raises(InputError, match="model of coverage"):
        cfdna_core.fit(lengths.tables).monitor(
            lengths.tables, lengths.samples.assign(donor="a", day=1)
        )


@needs_shared
def test_real_patients_keep_their_own_tumours_and_strangers_tumours_are_flagged():
    model, healthy = two_sequencers()
    table, sheet = real("coverage-pancreatic", "coverage", "draws")
    table = table.loc[sheet.index, healthy["old"].columns]
    trend = model.monitor({"new": table}, sheet[["donor", "day"]])
    assert (trend["flag"] == "").all()
    highest = trend.query("ordinary_fraction > 0.06").groupby("donor")["tumour_fraction"].idxmax()
    pairs = pd.DataFrame(
        {"donor": np.arange(len(highest)) // 2, "day": np.arange(len(highest)) % 2}, highest
    )
    swapped = model.monitor({"new": table.loc[highest]}, pairs).query("day == 1")
    assert len(swapped) >= 10 and swapped["detected"].all()
    assert (swapped["flag"] != "").mean() >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.015, 0.02, 0.025, 0.03, 0.04, 0.06])
def test_a_stable_tumour_is_seldom_called_changed_from_its_first_draw(any_lab, level):
    draws = [("old", level)] * 2
    trend = last(any_lab.follow([any_lab.course(any_lab.tumour(), *draws) for _ in range(300)]))
    assert (trend["change"] != "within the noise").mean() <= 0.06


@pytest.mark.parametrize("kept", [0.1, 0.2, 0.35, 0.5, 0.7])
def test_a_tumour_that_lost_some_of_its_changes_never_reads_as_gone(lab, kept):
    courses = []
    for tumour in (lab.tumour() for _ in range(12)):
        altered = lab.rng.permutation(lab.arms[tumour != 0].unique())
        rest = tumour * lab.on(*altered[: round(kept * len(altered))])
        courses.append(lab.course(tumour, ("old", 0.2)) + lab.course(rest, ("old", 0.2)))
    trend = last(lab.follow(courses))
    assert (trend["result"] != "not detected").all()
    assert (trend["tumour_fraction_high"] >= trend["ordinary_fraction"] / 3).all()
