"""What feature names mean (genomic bins, fragment lengths, end motifs), and aligning by it."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..errors import InputError, listing
from ..lazy import cached_property
from . import genome

# R prints 100000000 as 1e+08, and makes a header of it with points. People mark the thousands.
POSITION = r"(\d(?:\.\d+)?e[+.]\d\d|[1-9]\d{0,2}(?:[,.'\s]\d{3}){1,2}|\d+)(?:\.0)?"
BIN = re.compile(
    r"(?!\d\d[.-]\d\d[.-](?:19|20)?\d\d$)"  # a date
    r"(?:X(?=\d)|\w+[_:](?=chr))?"  # R puts an X before a digit
    r"((?:chr ?)?(?:\d{1,2}[LRAB]?|[XYZWM]|MT)|chr\w+?|(?:NC_|CM)\d{6}\.\d+"
    r"|(?:HLA-[\w*:]+|[\w.-]+)(?=:))"  # any other contig needs its colon
    rf"(?:: ?|[_.| -]){POSITION}(?: ?[-–] ?|\.\.|[_.:| ]){POSITION}"
    r"(?::[-+*]|\([-+*]\))?",  # a strand
    re.I,
)
LENGTH = re.compile(
    r"(?:(?:length|len|size|insert_size|count|bp|X)[ _.]?)?(\d+)(?:\.0)?(?:-(\d+))? ?(?:bp)?", re.I
)
LOCUS = re.compile(r"chr ?(\d\d?|[XY])\D{1,3}\d", re.I)  # some place, which need be no bin
MOTIF = re.compile(r"[ACGT]{1,8}", re.I)


def bin_name(chromosome: object, start: object, end: object) -> str:
    return f"{chromosome}:{start}-{end}"


class Features:
    """A table's column names, parsed. At most one of `bins`, `lengths` and `motifs` is set."""

    def __init__(self, names: Iterable[object]) -> None:
        self.names = [str(name) for name in names]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def bins(self) -> pd.DataFrame | None:
        """`chromosome` (without "chr"), `start` and `end` as written, indexed by name."""
        if self.written_bins is None:
            return None
        spelling = genome.chromosome_names(self.written_bins["chromosome"].unique())
        return self.written_bins.assign(chromosome=self.written_bins["chromosome"].map(spelling))

    @cached_property
    def written_bins(self) -> pd.DataFrame | None:
        """The same, with the chromosomes as they are spelled."""
        if (parts := self._parsed(BIN)) is None:
            return None
        chromosomes, starts, ends = zip(*parts)
        columns = {
            "chromosome": chromosomes,
            "start": list(map(_position, starts)),
            "end": list(map(_position, ends)),
        }
        return pd.DataFrame(columns, index=self.names)

    @cached_property
    def lengths(self) -> np.ndarray | None:
        """Lengths in bp; a range such as `100-104` stands at its middle."""
        if (parts := self._parsed(LENGTH)) is None:
            return None
        return np.array([(float(low) + float(high or low)) / 2 for low, high in parts])

    @cached_property
    def motifs(self) -> list[str] | None:
        if self._parsed(MOTIF) is None or len({len(name.strip()) for name in self.names}) > 1:
            return None
        return [name.strip().upper() for name in self.names]

    @cached_property
    def build(self) -> tuple[str, str] | None:
        return None if self.bins is None else genome.build_of(self.bins)

    @cached_property
    def chromosomes(self) -> np.ndarray:
        """Each feature's; "" where they are no bins."""
        if self.bins is None:
            return np.full(len(self), "")
        return self.bins["chromosome"].to_numpy(str)

    @cached_property
    def autosomal(self) -> np.ndarray:
        """True on the numbered chromosomes; everywhere, if there are none."""
        numbered = np.strings.isdigit(self.chromosomes)
        return numbered if numbered.any() else ~numbered

    @cached_property
    def keys(self) -> pd.Index:
        """One spelling for each meaning."""
        if self.bins is not None:
            return self._bin_keys(0)
        if self.lengths is not None:
            return pd.Index(self.lengths)
        return pd.Index(self.motifs or [name.strip() for name in self.names])

    def strays_among_bins(self) -> list[str]:
        """The names that are no bins, if most of the others are."""
        strays = [name for name in self.names if not BIN.fullmatch(name.strip())]
        return strays if len(strays) < len(self) / 2 else []

    @property
    def noun(self) -> str:
        """What to call one of them."""
        if self.bins is not None:
            return "bin"
        if self.lengths is not None:
            return "length"
        return "motif" if self.motifs else "feature"

    def natural_order(self) -> np.ndarray:
        """Positions in genome order, by length or by name: the same for any column order."""
        if self.bins is None:
            return np.asarray(self.keys.argsort())
        padded = self.bins["chromosome"].str.replace(r"^(\d)$", r"0\1", regex=True)
        rank = pd.factorize(padded, sort=True)[0]
        return np.lexsort((self.bins["end"], self.bins["start"], rank, ~self.autosomal))

    def take(self, positions: np.ndarray) -> Features:
        """The features at these positions, without parsing them again."""
        taken = Features(np.array(self.names, dtype=object)[positions])
        if self.bins is not None and len(taken):
            taken.bins = self.bins.iloc[positions]
        return taken

    def require_distinct(self, owner: str) -> None:
        repeated = self.keys.duplicated(keep=False)
        if repeated.any():
            names = listing(np.array(self.names)[repeated])
            raise InputError(f"{owner} has the same feature twice: {names}. Keep one of each.")

    def locate(self, other: Features, mine: str, theirs: str) -> np.ndarray:
        """Where each of these features stands in `other`; -1 where it is absent.

        `mine` and `theirs` name the two sides in the refusal of different grids or builds.
        """
        if self.names == other.names:
            return np.arange(len(self))
        other.require_distinct(theirs)
        if self.bins is None or other.bins is None:
            if (self.bins is None) != (other.bins is None):
                return pd.Index(other.names).get_indexer(self.names)
            return other.keys.get_indexer(self.keys)
        require_same_build(self.build, other.build, mine, theirs)
        # Tables count from 0 or from 1, so their starts may differ by one throughout.
        found = other.keys.get_indexer(self.keys)
        if (found < 0).mean() > 0.5:
            shifted = (other.keys.get_indexer(self._bin_keys(shift)) for shift in (1, -1))
            found = max(found, *shifted, key=lambda positions: int((positions >= 0).sum()))
        absent = self.bins[found < 0]
        strays = other.bins[~np.isin(np.arange(len(other)), found)]
        cores = absent.assign(start=absent["start"] + 1, end=absent["end"] - 1)  # ends may touch
        if len(clash := cores[genome.overlapping(cores, strays)]):
            rival = strays.index[genome.overlapping(strays, clash[:1])][-1]
            raise InputError(
                f"{mine} and {theirs} are on different bin grids: '{clash.index[0]}' overlaps "
                f"'{rival}' but is not the same bin. Count both on one grid."
            )
        return found

    def _bin_keys(self, shift: int) -> pd.Index:
        assert self.bins is not None
        chromosome, start, end = (self.bins[column] for column in ("chromosome", "start", "end"))
        # Some tools cut a chromosome's last bin at its end and some do not; ends may be inclusive.
        widths = end - start
        reach = pd.DataFrame(genome.LENGTHS).min(axis=1)
        is_last = start + widths.max() >= chromosome.map(reach)
        end = np.select([is_last, end % 10 == 9], [0, end + 1], end)
        return pd.MultiIndex.from_arrays([chromosome, start + shift, end])

    def _parsed(self, pattern: re.Pattern[str]) -> list[tuple[str, ...]] | None:
        parts = []
        for name in self.names:
            if (match := pattern.fullmatch(name.strip())) is None:
                return None
            parts.append(match.groups())
        return parts or None


def _position(text: str) -> int:
    if "e" in text.lower():
        return int(float(text.lower().replace("e.", "e+")))
    return int(text if text.isdecimal() else re.sub(r"\D", "", text))


def require_same_build(
    one: tuple[str, str] | None, other: tuple[str, str] | None, mine: str, theirs: str
) -> None:
    if one and other and one[0] != other[0]:
        raise InputError(
            f"{mine} is on {one[0]} (it has the bin '{one[1]}') and {theirs} is on {other[0]} "
            f"(it has '{other[1]}'). Align and count both on one genome build."
        )


def require_all_human_or_none(builds: dict[str, tuple[str, str] | None]) -> None:
    """Those of whole tables, by their owners. One that stops short of the chromosomes' ends shows
    no build, but still lacks the bins that put another on neither human one."""
    foreign = {
        owner: build[1] for owner, build in builds.items() if build and build[0] == genome.OTHER
    }
    if foreign and (others := [owner for owner in builds if owner not in foreign]):
        owner, example = foreign.popitem()
        raise InputError(
            f"{owner} has the bin '{example}', which is on {genome.OTHER}. {others[0]} has no such "
            "bin. Align and count both on one genome build."
        )
