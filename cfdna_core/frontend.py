"""What the app needs of the core beyond the public API. The app imports from these two alone."""

from .data.covariates import imbalances
from .data.dates import DATE_ORDERS, read_dates
from .data.joining import COVARIATES
from .data.kinds import KINDS
from .data.matching import find_matches
from .data.questions import Question
from .data.screening import Screening, screen_or_refuse
from .data.sheet import COLUMNS, standard_name
from .data.study import Study
from .errors import counted, listing
from .fitting.auto import SUMMARY as AUTO_SUMMARY
from .fitting.auto import method_title
from .io.readers import ENCODINGS, ORIENTATIONS, SCALES, InputFile, Reading, sheet_headers
from .io.reads.settings import PARAMETERS as COUNTING_PARAMETERS
from .io.reads.settings import PRESETS
from .io.reads.tables import Extraction
from .io.writers import csv_bytes, file_names, zip_bytes
from .limits import MAX_FILES, MAX_UNPACKED_BYTES
from .methods import methods_for
from .model.history import History
from .options import BIN_SIZE, CONFOUNDED, CONTROL, MIN_MAPPABILITY, PREGNANCIES, SEED, SMOOTH
from .parameters import Parameter
from .plots.theme import CONFIG
from .plugins import load_plugins
from .progress import tell, watched
from .project import advice
from .project.analyses.comparison import row_titles
from .project.analyses.validation.words import limit_text, typed_limit
from .project.headings import has_labels, headed, share_columns, table_html
from .project.project import ROLES, SOLE, ProjectPart, Upload, side_file
from .project.project_file import (
    WARNING,
    Work,
    project_bytes,
    project_from_bytes,
    saved_work,
    work_bytes,
)
from .project.reads import GENOMES, REGIONS, ReadsFolder, as_parts, counted_for
from .project.result import StudyResult
from .project.run import Run, is_new_batch
from .project.samples import (
    EDITABLE,
    Change,
    Edits,
    SampleTable,
    renamed_edits,
)
from .project.uploads import (
    Arrival,
    found_encoding,
    with_files,
    with_side_file,
    with_upload,
    without_files,
    worksheet_choices,
)
from .report.downloads import (
    Download,
    described_downloads,
    document_download,
    layouts,
    manuscript_download,
    zipped,
)
from .report.exhibits import preview
from .report.tabs import Tab, first_plot, slides, statistics, tabs
from .validation.criteria import (
    CRITERIA,
    checked_limits,
    limits_table,
    read_criteria,
)
from .validation.plan import PARTICULARS, read_plan

__all__ = [
    "AUTO_SUMMARY",
    "BIN_SIZE",
    "COLUMNS",
    "CONFIG",
    "CONFOUNDED",
    "CONTROL",
    "COUNTING_PARAMETERS",
    "COVARIATES",
    "CRITERIA",
    "DATE_ORDERS",
    "EDITABLE",
    "ENCODINGS",
    "GENOMES",
    "KINDS",
    "MAX_FILES",
    "MAX_UNPACKED_BYTES",
    "MIN_MAPPABILITY",
    "ORIENTATIONS",
    "PARTICULARS",
    "PREGNANCIES",
    "PRESETS",
    "REGIONS",
    "ROLES",
    "SCALES",
    "SEED",
    "SMOOTH",
    "SOLE",
    "WARNING",
    "Arrival",
    "Change",
    "Download",
    "Edits",
    "Extraction",
    "History",
    "InputFile",
    "Parameter",
    "ProjectPart",
    "Question",
    "Reading",
    "ReadsFolder",
    "Run",
    "SampleTable",
    "Screening",
    "Study",
    "StudyResult",
    "Tab",
    "Upload",
    "Work",
    "advice",
    "as_parts",
    "checked_limits",
    "counted",
    "counted_for",
    "csv_bytes",
    "described_downloads",
    "document_download",
    "file_names",
    "find_matches",
    "first_plot",
    "found_encoding",
    "has_labels",
    "headed",
    "imbalances",
    "is_new_batch",
    "layouts",
    "limit_text",
    "limits_table",
    "listing",
    "load_plugins",
    "manuscript_download",
    "method_title",
    "methods_for",
    "preview",
    "project_bytes",
    "project_from_bytes",
    "read_criteria",
    "read_dates",
    "read_plan",
    "renamed_edits",
    "row_titles",
    "saved_work",
    "screen_or_refuse",
    "share_columns",
    "sheet_headers",
    "side_file",
    "slides",
    "standard_name",
    "statistics",
    "table_html",
    "tabs",
    "tell",
    "typed_limit",
    "watched",
    "with_files",
    "with_side_file",
    "with_upload",
    "without_files",
    "work_bytes",
    "worksheet_choices",
    "zip_bytes",
    "zipped",
]
