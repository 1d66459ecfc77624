"""All that a model says about some samples of one domain."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from ..readouts.copy_number.calls import Calls


@dataclass(frozen=True, eq=False)
class Readouts:
    """What the model cannot give for these samples is None."""

    corrected: pd.DataFrame | None  # on the model's own features
    qc: pd.DataFrame | None
    z_scores: pd.DataFrame | None  # for coverage by chromosome and arm, and otherwise by feature
    weights: pd.DataFrame | None
    calls: Calls | None
    calls_before: Calls | None  # without the correction, and only if asked for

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
        )

    @property
    def stages(self) -> dict[str, Calls]:
        """The calls before and after correction, as far as they were made."""
        both = {"before": self.calls_before, "after": self.calls}
        return {stage: calls for stage, calls in both.items() if calls is not None}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Tables indexed by sample id, by the name of their file."""
        tables = {"qc": self.qc, "z_scores": self.z_scores}
        if self.weights is not None:
            tables["weights"] = self.with_qc(self.weights)
        if self.calls is not None:
            tables["copy_number"] = self.with_qc(self.calls.summary())
            tables["segments"] = self.calls.copy_number.segments.set_index("sample_id")
        return {
            name: table.rename_axis("sample_id")
            for name, table in tables.items()
            if table is not None
        }

    def with_qc(self, table: pd.DataFrame) -> pd.DataFrame:
        """A result must not travel without the QC status of its sample."""
        if self.qc is None:
            return table
        return self.qc[["status"]].add_prefix("qc_").join(table).rename_axis("sample_id")
