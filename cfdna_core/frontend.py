"""What the app needs of the core beyond the public API. The app imports from these two alone."""

from .data.covariates import imbalances
from .data.kinds import KINDS
from .data.matching import CONFOUNDED, find_matches
from .data.planning import BIN_SIZE, MIN_MAPPABILITY, SMOOTH
from .data.screening import Screening, screen
from .data.sheet import COLUMNS, standard_name
from .data.study import PREGNANCIES, Study
from .errors import counted, listing
from .io.readers import ORIENTATIONS, InputFile, sheet_headers
from .io.writers import csv_bytes
from .model.auto import method_choices
from .model.fit import SEED
from .parameters import Parameter
from .plots.theme import CONFIG
from .progress import Progress
from .project import advice
from .project.headings import has_labels, headed
from .project.project import SOLE, ProjectPart, Upload, side_file
from .project.project_file import (
    WARNING,
    Work,
    project_bytes,
    project_from_bytes,
    saved_work,
    work_bytes,
)
from .project.run import Run
from .project.uploads import Arrival, file_names, without_files, worksheet_choices
from .report.downloads import Download, described_downloads, layouts, zipped
from .report.exhibits import preview
from .report.tabs import Tab, slides, tabs

__all__ = [
    "BIN_SIZE",
    "COLUMNS",
    "CONFIG",
    "CONFOUNDED",
    "KINDS",
    "MIN_MAPPABILITY",
    "ORIENTATIONS",
    "PREGNANCIES",
    "SEED",
    "SMOOTH",
    "SOLE",
    "WARNING",
    "Arrival",
    "Download",
    "InputFile",
    "Parameter",
    "Progress",
    "ProjectPart",
    "Run",
    "Screening",
    "Study",
    "Tab",
    "Upload",
    "Work",
    "advice",
    "counted",
    "csv_bytes",
    "described_downloads",
    "file_names",
    "find_matches",
    "has_labels",
    "headed",
    "imbalances",
    "layouts",
    "listing",
    "method_choices",
    "preview",
    "project_bytes",
    "project_from_bytes",
    "saved_work",
    "screen",
    "sheet_headers",
    "side_file",
    "slides",
    "standard_name",
    "tabs",
    "without_files",
    "work_bytes",
    "worksheet_choices",
    "zipped",
]
