"""Counting many files of reads, side by side."""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np

from ... import limits, parallel
from ... import progress as job
from ...data import genome as human
from ...data.profiles import require_within_limits
from ...errors import InputError
from ..readers import read_blacklist
from ..readers.files import folder_files
from .genome import Genome
from .scanning import contig_lengths, intervals, refusing_failure
from .settings import Counting
from .tables import Extraction
from .tally import SPAN, Plan, Tally, count_file, places

Location = str | os.PathLike[str]
Lengths = dict[str, int]
READS = re.compile(r"(?i)(\.(bam|cram)|[._]frag(ment)?s?(\.bed|\.tsv)?(\.b?gz)?)$")
READ_KINDS = {True: "paired", False: "single"}
LONGEST_CHROMOSOME = 250_000_000  # of a human; stands in where nothing gives the lengths


def extract(
    paths: Location | Sequence[Location],
    genome: Location | None = None,
    bin_size: int | None = None,
    min_mapq: int | None = None,
    nucleosomes: Location | None = None,
    *,
    min_length: int | None = None,
    max_length: int | None = None,
    depth: int | None = None,
    autosomes_only: bool | None = None,
    blacklist: Location | None = None,
    preset: str | None = None,
    executor: Executor | None = None,
    progress: job.Report | None = None,
    cancel: Event | None = None,
) -> Extraction:
    """Count aligned reads into every kind of profile that they allow, in one pass.

    Parameters
    ----------
    paths : path, or a list of them
        BAM, CRAM or fragment files, sorted or not, or folders of them. Each file is a sample.
    genome : path, optional
        FASTA or 2bit: for end motifs, GC content and CRAM.
    bin_size, min_mapq : int, optional
        By default 1,000,000 bp, and 30.
    nucleosomes : path, optional
        A BED file of nucleosome peaks, for the nucleosome score.
    min_length, max_length : int, optional
        The range of the histogram; by default 50 to 400 bp.
    depth : int, optional
        Thin each sample to this many fragments.
    autosomes_only : bool, optional
    blacklist : path, optional
        A BED file. Fragments that overlap its regions are dropped.
    preset : {"dagip", "batch_nmf"}, optional
        That paper's settings, for those that are not given.
    executor : concurrent.futures.Executor, optional
        Counts the files, in place of this machine's cores.
    progress, cancel : optional
        As for `fit`.

    Returns
    -------
    Extraction
        A dict of `Profiles`, by name. A bad file costs no other, and is among its `problems`.

    Examples
    --------
    >>> folder = cfdna_core.simulate_reads("simulated_reads")
    >>> list(cfdna_core.extract(folder / "old_kit", folder / "genome.fa"))
    ['coverage', 'lengths', 'motifs', 'long_fraction']
    """
    regions = read_blacklist(blacklist).to_numpy().tolist() if blacklist else []
    counting = Counting.of(
        preset,
        regions,
        bin_size=bin_size,
        min_mapq=min_mapq,
        min_length=min_length,
        max_length=max_length,
        depth=depth,
        autosomes_only=autosomes_only,
    )
    with job.watched(progress, cancel):
        return extracted(paths, counting, genome, nucleosomes, executor)


def extracted(
    paths: Location | Sequence[Location],
    counting: Counting,
    genome: Location | None,
    nucleosomes: Location | None,
    executor: Executor | None = None,
) -> Extraction:
    files = _by_sample(files_of_reads([paths] if isinstance(paths, str | os.PathLike) else paths))
    with TemporaryDirectory() as folder:
        prepared = Genome.prepared(Path(genome), Path(folder)) if genome else None
        lengths, problems = _common_lengths(files, prepared)
        files = {sample: path for sample, path in files.items() if sample not in problems}
        plan = _plan(counting, lengths, prepared, nucleosomes)
        require_within_limits(len(files), plan.first_bins[-1], "The coverage")
        tallies = {}
        for sample, found in zip(files, _counted(list(files.values()), plan, executor)):
            if isinstance(found, Tally):
                tallies[sample] = found
            else:
                problems[sample] = found
        if not tallies:
            raise next(iter(problems.values()))
        is_paired = any(each.is_paired for each in tallies.values())
        for sample in [x for x, each in tallies.items() if each.is_paired != is_paired]:
            del tallies[sample]
            problems[sample] = InputError(
                f"'{files[sample]}' has single reads, and other files have pairs, which give other "
                "profiles. Count it on its own."
            )
        plan = replace(plan, counting=replace(plan.counting, reads=READ_KINDS[is_paired]))
        return Extraction(tallies, {sample: str(each) for sample, each in problems.items()}, plan)


def files_of_reads(paths: Iterable[Location]) -> list[Path]:
    """In a folder, those that are named like reads."""
    found = []
    for path in map(Path, paths):
        own = (
            [x for x in folder_files(path).values() if READS.search(x.name)]
            if path.is_dir()
            else [path]
        )
        if not own:
            raise InputError(
                f"'{path}' holds no .bam, .cram or .frag.gz. Name the files themselves."
            )
        found += own
    if not 0 < len(found) <= limits.MAX_FILES:
        raise InputError(
            f"There are {len(found):,} files of reads. Give 1 to {limits.MAX_FILES:,}."
        )
    return list({path.resolve(): path for path in found}.values())


def _by_sample(paths: list[Path]) -> dict[str, Path]:
    """Each is named by its file; where those clash, by its folder too; and else by its path."""
    stems = {
        path: re.sub(r"(\.bed)?(\.gz)?$", "", READS.sub("", path.name), count=1) for path in paths
    }
    names = stems
    for longer in (lambda path: f"{path.absolute().parent.name}/{stems[path]}", Path.as_posix):
        uses = Counter(names.values())
        names = {path: longer(path) if uses[name] > 1 else name for path, name in names.items()}
    return {name: path for path, name in names.items()}


def _chromosomes(lengths: Lengths) -> Lengths:
    """The numbered ones, X and Y, in that order and by their plain names."""
    plain = {name: lengths[contig] for contig, name in human.chromosome_names(lengths).items()}
    main = (name for name in plain if name.isdigit() or name in ("X", "Y"))
    return {
        name: plain[name]
        for name in sorted(main, key=lambda name: name.zfill(3) if name.isdigit() else name)
    }


def _common_lengths(
    files: dict[str, Path], genome: Genome | None
) -> tuple[Lengths, dict[str, InputError]]:
    """Those of most files' headers, or else the genome's; and the files that have others."""
    own = _chromosomes({name: size for name, (_, size) in genome.places.items()}) if genome else {}
    headers, problems = {}, {}
    for sample, path in files.items():
        try:
            with refusing_failure(path):
                header = _chromosomes(contig_lengths(path) or {})
            if genome and (odd := [name for name in header if header[name] != own.get(name)]):
                raise InputError(
                    f"Chromosome {odd[0]} has {header[odd[0]]:,} bp in '{path}', and "
                    f"{own.get(odd[0], 0):,} in '{genome.name}'. Give the genome that it was "
                    "aligned to."
                )
            if header:
                headers[sample] = header
        except InputError as refusal:
            problems[sample] = refusal
    builds = {sample: _identity(header) for sample, header in headers.items()}
    usual = mode(builds.values() or [""])
    for sample in (sample for sample in builds if builds[sample] != usual):
        problems[sample] = InputError(
            f"'{files[sample]}' is on {builds[sample]}, and most files are on {usual}. Align all "
            "samples to one genome build."
        )
    alike = (header for sample, header in headers.items() if builds[sample] == usual)
    return max(alike, key=len, default=own), problems


def _identity(lengths: Lengths) -> str:
    builds = (name for name, known in human.LENGTHS.items() if lengths.items() <= known.items())
    return next(builds, f"another genome ({_digest(repr(lengths).encode())})")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _plan(
    counting: Counting, lengths: Lengths, genome: Genome | None, nucleosomes: Location | None
) -> Plan:
    lengths = lengths or human.LENGTHS.get(counting.genome or "", {})  # a model's, for fragments
    counting = replace(counting, genome=_identity(lengths) if lengths else None)
    lengths = lengths or dict.fromkeys(human.CHROMOSOMES, LONGEST_CHROMOSOME)
    lengths = {x: size for x, size in lengths.items() if x.isdigit() or not counting.autosomes_only}
    peaks = None
    if nucleosomes:
        with refusing_failure(path := Path(nucleosomes)):
            middles = np.concatenate(
                [places(x, lengths) + (x.start + x.end) // 2 for x in intervals(path)]
            )
        if not (middles >= 0).any():
            raise InputError(
                f"'{path}' has no peak on the reads' chromosomes. Give their genome's map."
            )
        # One before all and one after, so that every fragment lies between two.
        peaks = np.sort(np.append(middles[middles >= 0], [-SPAN, SPAN * len(lengths)]))
        counting = replace(counting, nucleosome_map=_digest(peaks.tobytes()))
    origins = {name: rank * SPAN for rank, name in enumerate(lengths)}
    regions = [
        (origins[name] + start, origins[name] + end)
        for name, start, end in counting.blacklist
        if name in origins
    ]
    if counting.blacklist and not regions:
        raise InputError("The blacklist has no region on the reads' chromosomes. Give their own.")
    return Plan(counting, lengths, genome, np.sort(np.transpose(regions)), peaks)


def _counted(paths: list[Path], plan: Plan, executor: Executor | None) -> list[Tally | InputError]:
    work = partial(count_file, plan=plan)
    if executor is None:
        return parallel.each(work, paths, "Counting reads")
    futures = [executor.submit(work, path.absolute()) for path in paths]
    try:
        return [future.result() for future in job.steps(futures, "Counting reads")]
    finally:
        for future in futures:
            future.cancel()
