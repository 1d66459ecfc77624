from ..parameters import resolve
from ..planning import CoverageOptions
from ..study import make_study
from .corrector import Recipe, method_for
from .model import Model


def fit(tables, reference=None, method="auto", *, kind=None, samples=None, gc=None, seed=0,
        control="control", confounded="stop", **settings):
    study = make_study(tables, reference, kind=kind, samples=samples, control=control,
                       coverage=CoverageOptions(gc=gc))
    chosen = method_for(method, study.preparation.kind.name)
    recipe = Recipe(chosen, resolve(chosen.parameters, settings, method), confounded, seed)
    return Model(recipe.fit(study))
