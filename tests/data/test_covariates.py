"""Who the controls are must not be learned as the protocol."""

import numpy as np
import pandas as pd
import pytest
from support import error, small_study

import cfdna_core
from cfdna_core import ConfoundingError, InputError, Site
from cfdna_core.cli import main


def aged(seed, ages=((30, 60), (50, 80)), bias=1.0, size=40, column="age", kind="real"):
    """Scores that follow age, by one SD in ten years; the sheet; and the effect of a year."""
    rng = np.random.default_rng(seed)
    effect, offset = rng.normal(0, 0.1, 100), rng.normal(0, bias, 100)
    tables, sheets = {}, []
    for domain, span in zip(("old", "new"), ages):
        age, ids = rng.uniform(*span, size).round(), [f"{domain}{n}" for n in range(size)]
        values = (
            np.outer(age - 50, effect) + rng.normal(size=(size, 100)) + offset * (domain == "new")
        )
        tables[domain] = pd.DataFrame(
            values if kind == "real" else np.exp(values / 20), ids
        ).add_prefix("f")
        sheets.append(pd.DataFrame({"condition": "control", column: age}, ids))
    return tables, pd.concat(sheets), effect


def age_effect_left(tables, sheet, effect, column="age", **options):
    model = cfdna_core.fit(tables, samples=sheet, **options)
    new, old = model.apply(tables["new"], "new"), tables["old"]
    if model.kind == "positive":
        new, old = 20 * np.log(new), 20 * np.log(old)
    years = sheet[column][new.index].mean() - sheet[column][old.index].mean()
    return (new.mean() - old.mean()) @ effect / (effect @ effect) / years


@pytest.mark.slow_unless(method="factor_transport")
@pytest.mark.parametrize("kind", ["real", "positive"])
@pytest.mark.parametrize(
    "method", ["auto", "factor_transport", "combat", "dagip", "mapping_transport"]
)
def test_an_age_effect_survives(method, kind):
    left = [age_effect_left(*aged(seed, kind=kind), method=method) for seed in range(5)]
    assert min(left) >= 0.75 and max(left) <= 1.2


def test_any_column_can_be_one_and_none_need_be():
    study = aged(0, column="bmi")
    assert age_effect_left(*study, "bmi") < 0.4
    assert age_effect_left(*study, "bmi", covariates=["BMI"]) > 0.75
    assert age_effect_left(*aged(0), covariates=[]) < 0.4
    with pytest.raises(InputError, match="no column 'weight'.*'bmi'"):
        cfdna_core.fit(study[0], samples=study[1], covariates=["weight"])


def test_age_alone_is_not_taken_for_a_bias():
    models = [
        cfdna_core.fit(t, samples=s) for t, s, _ in (aged(seed, bias=0) for seed in range(30))
    ]
    assert sum(model.method != "none" for model in models) <= 2
    assert "median age is" in str(models[0].verdict)


def test_domains_that_do_not_overlap_stop_the_fit(tmp_path, capsys):
    tables, sheet, _ = aged(0, ((20, 40), (60, 80)))
    sheet["sex"] = np.repeat(["F", "M"], 40)
    with pytest.raises(ConfoundingError, match="(?s)overlap in 'age' and 'sex'.*40 female"):
        cfdna_core.fit(tables, samples=sheet)
    kept = cfdna_core.fit(tables, samples=sheet, confounded="keep")
    assert "'age'" in kept.uncorrected["new"] and kept.verdict.grade == "caution"
    overridden = cfdna_core.fit(tables, samples=sheet, confounded="override").verdict
    assert overridden.grade != "good" and "overridden" in str(overridden)

    for name, table in (tables | {"sheet": sheet}).items():
        table.rename_axis("sample_id").to_csv(tmp_path / f"{name}.csv")
    paths = [f"{domain}={tmp_path / domain}.csv" for domain in tables]
    assert (
        main(
            [
                "correct",
                *paths,
                "--samples",
                str(tmp_path / "sheet.csv"),
                "--out",
                str(tmp_path / "out"),
            ]
        )
        == 2
    )
    assert "overlap in 'age' and 'sex'" in capsys.readouterr().err


@pytest.mark.parametrize("condition", ["control", "cancer"])
def test_replicate_pairs_link_them(condition):
    tables, sheet, _ = aged(0, ((20, 40), (60, 80)), bias=0)
    offset = np.random.default_rng(1).normal(size=100)
    twins = tables["old"][:8].add_prefix("twin-", axis=0) + np.random.default_rng(2).normal(
        0, 0.3, (8, 100)
    )
    sheet.loc[tables["old"].index[:8], "condition"] = condition
    sheet["specimen"] = sheet.index
    sheet = pd.concat([sheet, sheet[:8].add_prefix("twin-", axis=0)])
    model = cfdna_core.fit(
        tables | {"new": pd.concat([tables["new"], twins]) + offset}, samples=sheet
    )
    found = model.apply(tables["new"] + offset, "new")
    assert (found - tables["new"]).mean().abs().mean() < 0.3 * np.abs(offset).mean()


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("diagnosis", {}),
        ("Group", {"control": "Healthy"}),
        ("Disease", {"control": "none", "cancer": "CRC"}),
    ],
)
def test_conditions_under_another_header_get_a_question(column, labels):
    study = small_study("coverage", old=Site(20, 0, 0), new=Site(12, 20))
    sheet = study.samples[["condition"]].replace(labels).set_axis([column], axis=1)
    with pytest.raises(InputError, match=f"'{column}' holds.*condition=") as refusal:
        cfdna_core.fit(study.tables, samples=sheet)
    assert refusal.value.code == "condition"
    control, new = labels.get("control", "control"), study.tables["new"]
    model = cfdna_core.fit(study.tables, samples=sheet, condition=column, control=control)
    assert error(model.apply(new, "new"), study.truth["new"]) < 0.6 * error(
        model.prepare(new), study.truth["new"]
    )
    with pytest.raises(InputError, match="look like tumours"):
        cfdna_core.fit(study.tables, samples=sheet, condition="")
    assert "No conditions were given" in str(
        cfdna_core.fit(study.tables | {"new": new[:14]}, samples=sheet, condition="").verdict
    )


def test_equal_ids_in_two_domains_are_pointed_out():
    tables = {d: t.reset_index(drop=True) for d, t in small_study("real", 10, 0).tables.items()}
    assert "share 10 ids" in " ".join(cfdna_core.fit(tables).notes)
    assert not cfdna_core.fit(tables, pair_by_id=True).notes
