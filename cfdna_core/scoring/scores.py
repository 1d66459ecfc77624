"""All that a model says about some samples of one domain."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ..lazy import cached_property
from .copy_number.calls import Calls


@dataclass(frozen=True, eq=False)
class Readouts:
    """What the model cannot give for these samples is None."""

    corrected: pd.DataFrame | None  # on the model's own features
    qc: pd.DataFrame | None
    z_scores: pd.DataFrame | None  # for coverage by chromosome and arm, and otherwise by feature
    weights: pd.DataFrame | None
    calls: Calls | None
    calls_before: Calls | None  # without the correction, and only if asked for
    model: str = ""  # the start of its checksum, if it was saved

    @classmethod
    def joined(cls, parts: list[Readouts], ids: pd.Index) -> Readouts:
        """The parts as one, in the order of `ids`."""
        if len(parts) == 1:
            return parts[0]

        def table(tables: list[pd.DataFrame | None]) -> pd.DataFrame | None:
            return None if tables[0] is None else pd.concat(tables).loc[ids]

        def calls(each: list[Calls | None]) -> Calls | None:
            return None if each[0] is None else Calls.joined(list(filter(None, each)), ids)

        after, is_unchanged = (
            calls([p.calls for p in parts]),
            parts[0].calls_before is parts[0].calls,
        )
        return cls(
            table([part.corrected for part in parts]),
            table([part.qc for part in parts]),
            table([part.z_scores for part in parts]),
            table([part.weights for part in parts]),
            after,
            after if is_unchanged else calls([part.calls_before for part in parts]),
            parts[0].model,
        )

    @property
    def stages(self) -> dict[str, Calls]:
        """The calls before and after correction, as far as they were made."""
        both = {"before": self.calls_before, "after": self.calls}
        return {stage: calls for stage, calls in both.items() if calls is not None}

    @property
    def distinct_stages(self) -> dict[str, Calls]:
        """As `stages`, but one set of calls is not labelled as corrected."""
        if self.calls is None or (self.calls_before or self.calls) is not self.calls:
            return self.stages
        return {"only": self.calls}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Tables indexed by sample id, by the name of their file."""
        tables = {"z_scores": self.z_scores, "weights": self.weights}
        if (calls := self.calls) is not None:
            tables["copy_number"] = calls.summary()
            tables["segments"] = calls.copy_number.segments.set_index("sample_id")
            tables["focal_events"] = calls.copy_number.focal.drop(columns="first_bin")
            tables["denoised"] = calls.denoised
        beside = {name: self.with_qc(table) for name, table in tables.items() if table is not None}
        if self.qc is None:
            return beside
        return {"qc": self.qc.assign(**self._source).rename_axis("sample_id")} | beside

    def qc_words(self, sample: object) -> str:
        if self.qc is None:
            return "not checked, for lack of controls like it"
        status, finding = self.qc.loc[sample, ["status", "finding"]]
        return f"{status}: {finding}" if finding else status

    def with_qc(self, table: pd.DataFrame) -> pd.DataFrame:
        """A result must not travel without the QC status of its sample, and its model."""
        status = "not checked" if self.qc is None else self.qc["status"].reindex(table.index)
        return pd.concat(
            [pd.DataFrame({"qc_status": status} | self._source, table.index), table], axis=1
        ).rename_axis("sample_id")

    @property
    def _source(self) -> dict[str, str]:
        return {"model": self.model} if self.model else {}
