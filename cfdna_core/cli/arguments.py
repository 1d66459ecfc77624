"""The command's arguments. Each flag is spelled as its Python keyword is."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

from ..version import __version__

Parser = argparse.ArgumentParser
READING = (
    "orientation",
    "column",
    "worksheet",
    "decimal",
    "encoding",
    "scale",
    "labels",
    "skip_unreadable",
)
LAYOUTS = ("csv", "input", "excel", "wig", "bed")


def parser() -> Parser:
    top = Parser(
        prog="cfdna-bridge",
        description="Remove protocol bias from cell-free DNA profiles. For research use only. "
        "With no command, or with --port N or --reads DIR, it opens the app.",
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    top.set_defaults(
        project=None, history=[], left_out=[], particulars=[]
    )  # for the commands that lack these flags
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Parser:
        return commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")

    _fitting(command("correct", "fit a correction, and write the corrected profiles and the model"))
    compare = command(
        "compare", "as correct, and also score every suitable method and write a report"
    )
    _fitting(compare)
    compare.set_defaults(analysis=["comparison"], report=True)
    validate = command("validate", "as correct, and also write the validation record to sign")
    _fitting(validate)
    validate.set_defaults(analysis=["validation"])

    plan = command("plan", "before a validation, write its plan to sign")
    plan.add_argument("intended_use", metavar="INTENDED_USE", help="a sentence, in quotes")
    plan.add_argument("--kind", nargs="+", default=["coverage"], help="(default: coverage)")
    _output(plan, "DIR")
    _terms(plan)

    apply = command("apply", "correct new samples with a saved model")
    apply.add_argument("model", metavar="MODEL")
    apply.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or zips")
    apply.add_argument("--domain", required=True, help="the protocol that measured them")
    _output(apply, "PATH")
    apply.add_argument(
        "--layout",
        choices=LAYOUTS,
        help="by default as --out ends, or else csv; for a file per sample, --out is a folder",
    )
    apply.add_argument(
        "--readouts",
        type=Path,
        metavar="DIR",
        help="also write QC, z-scores, copy number or weights",
    )
    apply.add_argument("--subclones", action="store_true", help="allow subclonal copy number")
    apply.add_argument("--pregnancies", action="store_true", help="read them as pregnancies")
    apply.add_argument(
        "--samples", metavar="SHEET", help="runs, pregnancies, and a new batch's controls"
    )
    apply.add_argument(
        "--report", type=Path, metavar="FILE", help="also write a page for each patient"
    )
    _history(apply, "earlier weeks' qc.csv, oldest first: look for drift")
    apply.add_argument("--fail-on-qc", action="store_true", help="exit with 1 if a sample fails QC")
    add = apply.add_argument_group("a protocol that the model lacks").add_argument
    add("--new-batch", action="store_true", help="learn it from these samples' controls or twins")
    add(
        "--twins",
        action="append",
        default=[],
        metavar="DOMAIN=PATH",
        help="their replicates on a protocol that the model knows",
    )
    add("--save-model", type=Path, metavar="FILE", help="write the model that knows it")
    _genome(apply)
    _reading(apply)

    monitor = command("monitor", "follow each patient from draw to draw, with a saved model")
    monitor.add_argument("model", metavar="MODEL")
    monitor.add_argument("tables", nargs="+", metavar="DOMAIN=PATH", help="the new draws")
    monitor.add_argument("--samples", required=True, metavar="SHEET", help="donor, and date or day")
    _output(monitor, "DIR")
    _history(monitor, "earlier weeks' output folders, oldest first")
    _pages(monitor)
    _genome(monitor)
    _reading(monitor)
    monitor.set_defaults(
        set=[], analysis=["monitoring"], kind=None, method="auto", layout="csv", criteria=None
    )

    _extracting(command("extract", "count aligned reads into tables of profiles"))

    read = command("read", "print profiles as they are understood, as CSV")
    read.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or zips")
    _reading(read)

    repeat = command("repeat", "repeat a run from its run.json or its project file")
    repeat.add_argument("record", metavar="RECORD", help="run.json, or a project file")
    repeat.add_argument(
        "paths", nargs="*", metavar="PATH", help="the inputs, or folders that hold them"
    )
    _output(repeat, "DIR")
    _key(repeat)

    command("methods", "list the methods and their settings")
    return top


def reading_of(options: argparse.Namespace) -> dict[str, Any]:
    """The keywords for the readers."""
    return {name: getattr(options, name) for name in READING}


def _fitting(command: Parser) -> None:
    add = command.add_argument
    add("tables", nargs="+", metavar="DOMAIN=PATH", help="or one PATH, with the domains in SHEET")
    add("--reference", help="the domain that the others are corrected toward (default: the first)")
    _output(command, "DIR")
    add("--samples", metavar="SHEET", help="the sample sheet")
    add("--method", default="auto", help="see 'cfdna-bridge methods' (default: auto)")
    add("--kind", help="coverage, lengths, motifs, fraction, positive or real (default: inferred)")
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="KEY=VALUE",
        help="a method's setting",
    )
    add("--seed", type=int, metavar="N")
    add(
        "--control",
        action="append",
        metavar="LABEL",
        help="a condition that marks controls; may be repeated (default: control)",
    )
    add(
        "--confounded",
        choices=("stop", "keep", "override"),
        help="for a domain with neither comparable controls nor pairs (default: stop)",
    )
    add(
        "--pair-by-id",
        action="store_true",
        default=None,
        help="equal ids in two domains are replicates",
    )
    add("--condition", metavar="COLUMN", help="the sheet's column of conditions; '' if it has none")
    add(
        "--covariates",
        nargs="*",
        metavar="COLUMN",
        help="columns whose effect is not the protocol's, beside age and sex; alone, none at all",
    )
    add("--trust", action="append", metavar="ID", help="learn from this sample, however odd")
    add("--pregnancies", action="store_true", default=None, help="read the samples as pregnancies")
    add("--exclude", action="append", metavar="ID", help="leave this sample out")
    add(
        "--analysis",
        action="append",
        default=[],
        metavar="NAME",
        help="also run copy_number, subclones, detection, signatures, transfer or an added one",
    )
    add(
        "--layout",
        default="csv",
        choices=LAYOUTS,
        help="of the corrected profiles (default: csv)",
    )
    _terms(command)
    add("--plan", metavar="FILE", help="a validation's plan.json")
    _pages(command)
    add(
        "--project",
        type=Path,
        metavar="FILE",
        help="also save a project file, which holds patient data",
    )
    add = command.add_argument_group("coverage").add_argument
    add("--gc", metavar="FILE", help="GC content by bin: correct for GC now")
    add("--mappability", metavar="FILE", help="mappability by bin")
    add("--min-mappability", type=float, metavar="X", help="drop bins under this (default: 0.8)")
    add("--blacklist", metavar="BED", help="drop the bins that overlap these regions")
    add("--smooth", type=int, metavar="BINS", help="a running average over this many bins")
    add("--bin-size", type=int, metavar="BP", help="merge into bins of this size")
    _reading(command)


def _terms(command: Parser) -> None:
    add = command.add_argument
    add("--criteria", metavar="FILE", help="a validation's limits, as in criteria.csv")
    add(
        "--particulars",
        action="append",
        default=[],
        type=_key_and_text,
        metavar="KEY=TEXT",
        help="for a validation's first page: intended_use, laboratory, document_number, "
        "instruments, reagent_lots or deviations; may be repeated",
    )


def _extracting(command: Parser) -> None:
    add = command.add_argument
    add("paths", nargs="+", metavar="PATH", help="BAM, CRAM or fragment files, or folders of them")
    _output(command, "DIR")
    _genome(command)
    add("--preset", choices=("dagip", "batch_nmf"), help="that paper's settings")
    add("--bin-size", type=int, metavar="BP", help="(default: 1000000)")
    add("--min-mapq", type=int, metavar="N", help="the lowest mapping quality (default: 30)")
    add("--min-length", type=int, metavar="BP", help="of the histogram (default: 50)")
    add("--max-length", type=int, metavar="BP", help="of the histogram (default: 400)")
    add("--depth", type=int, metavar="N", help="thin each sample to this many fragments")
    add("--autosomes-only", action="store_true", default=None, help="leave out X and Y")
    add("--blacklist", metavar="BED", help="drop the fragments that overlap these regions")


def _genome(command: Parser) -> None:
    add = command.add_argument_group("for reads").add_argument
    add("--genome", metavar="FILE", help="FASTA or 2bit: for end motifs, GC content and CRAM")
    add("--nucleosomes", metavar="BED", help="a map of peaks, for the nucleosome score")


def _output(command: Parser, what: str) -> None:
    command.add_argument("--out", required=True, type=Path, metavar=what)
    command.add_argument(
        "--overwrite",
        action="store_true",
        help="replace earlier results, and remove those that are out of date",
    )


def _history(command: Parser, purpose: str) -> None:
    command.add_argument("--history", nargs="+", default=[], metavar="PATH", help=purpose)


def _pages(command: Parser) -> None:
    add = command.add_argument
    add("--dates", metavar="ORDER", help="day_first, month_first or year_first, if it is asked")
    add("--report", action="store_true", help="also write report.html")
    add("--manuscript", action="store_true", help="also zip its figures as SVG, with their numbers")
    add(
        "--coded-ids",
        action="store_true",
        help="replace ids by codes in every file; no model is written",
    )
    _key(command)


def _key(command: Parser) -> None:
    command.add_argument(
        "--key", type=Path, metavar="FILE", help="code the ids, and write the key here"
    )


def _reading(command: Parser) -> None:
    add = command.add_argument_group("reading, where a file leaves it open").add_argument
    add("--orientation", choices=("samples_in_rows", "features_in_rows"))
    add("--column", help="which of several value columns, or 'all' if each is a sample")
    add("--labels", choices=("information", "features"), help="what a column such as Batch holds")
    add("--worksheet", help="which worksheet of a workbook")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ','")
    add("--encoding", help="of text files, such as cp1250")
    add("--scale", choices=("log2", "linear"), help="of values on genomic bins")
    add("--skip-unreadable", action="store_true", help="leave out files that cannot be read")


def _key_and_text(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE, such as signatures=5")
    return name.replace("-", "_"), value


def _setting(text: str) -> tuple[str, Any]:
    name, value = _key_and_text(text)
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value
