"""The simulated examples in sample_data/. Run this module to write them again."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from cfdna_core import Population, Project, Site, simulate
from cfdna_core.frontend import SOLE, csv_bytes, side_file

from .launch import HOME

FOLDER = HOME / "sample_data"
TRUTH_COLUMNS = ["tumour_fraction", "fetal_fraction"]


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    story: str
    kinds: dict[str, str]  # label -> kind
    sites: dict[str, Site]
    population: Population = field(default_factory=Population)
    seed: int = 0
    bin_size: int = 5_000_000
    with_gc: bool = False

    def load(self) -> Project:
        folder = FOLDER / self.name
        paths = {
            label: {domain: side_file(folder / self._file(label, domain)) for domain in self.sites}
            for label in self.kinds
        }
        gc = folder / "bins.csv" if self.with_gc else None
        project = Project.from_paths(paths, samples=folder / "samples.csv", gc=gc)
        # Shares on genomic bins could be low depths, so their kind would be asked about.
        stated = {
            label: replace(project.parts[label], kind=kind)
            for label, kind in self.kinds.items()
            if kind == "fraction"
        }
        return replace(project, parts=project.parts | stated)

    def files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for label, kind in self.kinds.items():
            study = simulate(
                kind, self.sites, self.population, bin_size=self.bin_size, seed=self.seed
            )
            files |= {self._file(label, d): csv_bytes(table) for d, table in study.tables.items()}
        truth = {name: f"simulated_{name}" for name in TRUTH_COLUMNS}
        sheet = study.samples.rename(columns=truth)
        marked = {"pregnant": "yes"} if self.population.pregnancies else {}
        files["samples.csv"] = csv_bytes(sheet.assign(**marked))
        if self.with_gc and study.bins is not None:
            files["bins.csv"] = csv_bytes(study.bins)
        return files

    def _file(self, label: str, domain: str) -> str:
        return f"{domain}.csv" if label == SOLE else f"{label}_{domain}.csv"


EXAMPLES = (
    Example(
        "tumour_coverage",
        "A new library kit",
        "Coverage of cancer patients and controls, before and after a change of kit.",
        {SOLE: "coverage"},
        {"old_kit": Site(40, 15, bias=0), "new_kit": Site(40, 15)},
        Population(replicates=12, case_replicates=8, tumour_fraction=(0.08, 0.35)),
    ),
    Example(
        "prenatal_coverage",
        "Prenatal screening",
        "Pregnancies on two sequencers, a few with trisomy 21, and 20 plasmas run on both.",
        {SOLE: "coverage"},
        {"old_sequencer": Site(50, 0, bias=0, depth=1), "new_sequencer": Site(40, 4, depth=1)},
        Population(replicates=20, pregnancies=True),
        with_gc=True,
    ),
    Example(
        "following_a_patient",
        "Following a patient",
        "Three patients' draws over ten months: a response, a relapse and a change of kit.",
        {SOLE: "coverage"},
        {"old_kit": Site(30, bias=0, depth=1), "new_kit": Site(30, depth=1)},
        Population(
            replicates=10,
            courses=(
                (0.22, 0.06, 0.009, 0, 0, 0, 0, 0),
                (0.14, 0.02, 0, 0, 0, 0, 0.005, 0.03),
                (0.09, 0.08, 0.09, 0.09, 0.09, 0.09, 0.09, 0.09),
            ),
        ),
    ),
    Example(
        "three_labs_lengths",
        "Three labs' lengths",
        "Fragment length histograms, pooled to find a tumour signature that transfers.",
        {SOLE: "lengths"},
        {"lab_a": Site(25, 20, bias=0), "lab_b": Site(25, 10), "lab_c": Site(20, 25)},
    ),
    Example(
        "four_kinds",
        "Four kinds at once",
        "Lengths, end motifs, long-fragment share and nucleosome scores of the same plasmas.",
        {
            "lengths": "lengths",
            "motifs": "motifs",
            "long_share": "fraction",
            "nucleosome": "positive",
        },
        {"old_kit": Site(25, 20, bias=0), "new_kit": Site(25, 15)},
        Population(tumour_fraction=(0.02, 0.25)),
        bin_size=10_000_000,
    ),
)


def write_examples(folder: Path) -> None:
    for example in EXAMPLES:
        (folder / example.name).mkdir(parents=True, exist_ok=True)
        for name, data in example.files().items():
            (folder / example.name / name).write_bytes(data)


if __name__ == "__main__":
    write_examples(FOLDER)
