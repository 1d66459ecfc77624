"""Whether a cancer score on the signatures works in a domain that it never saw."""

from __future__ import annotations

from ... import plots
from ...evaluation.transfer.validation import Transfer, validate_transfer
from ...io.schema import schema_of
from ...methods.nmf import NMF
from ...progress import Report
from ..analysis import Analysis, Exhibit, Exhibits
from ..result import StudyResult


def suits(result: StudyResult) -> bool:
    study = result.study
    with_both = [d for d in study.domains if study.is_case(d).any() and study.is_control(d).any()]
    return result.model.kind in NMF.kinds and len(with_both) > 1


def validate(result: StudyResult, progress: Report) -> Transfer:
    return validate_transfer(result.model.screened, seed=result.study.options.seed)


def exhibits(result: StudyResult, found: Transfer) -> Exhibits:
    yield Exhibit(
        "transfer_by_rank",
        "Detection in an unseen domain, by number of signatures",
        " ".join(
            ["Signatures and a LASSO score are learned without the panel's domain.", *found.notes]
        ),
        lambda: plots.signatures.transfer_by_rank(found.by_rank),
    )
    yield Exhibit(
        "transfer_by_batch_size",
        "Detection in an unseen domain, by batch size",
        "The same, when the unseen samples arrive a few at a time.",
        lambda: plots.signatures.transfer_by_batch_size(found.by_batch_size),
    )


TRANSFER = Analysis(
    "transfer",
    "Validation of the signatures across domains",
    validate,
    suits,
    tables=lambda result, found: {
        "transfer_by_rank": found.by_rank,
        "transfer_by_batch_size": found.by_batch_size,
    },
    about={
        "transfer_by_rank": "Detection in an unseen domain, by number of signatures.",
        "transfer_by_batch_size": "Detection in an unseen domain, by batch size.",
    },
    exhibits=exhibits,
    schema=schema_of(Transfer),
    id_columns=(),
    tab="Signatures",
)
