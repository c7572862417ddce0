"""Every warning that a client may get, worded here alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

UNKNOWN = "unknown"  # the code of a warning that is known only by its text


class Notice(str):
    """To a client it is its text. The service goes by its code, so that the text is free to change."""

    code: str
    fields: Mapping[str, object]

    @classmethod
    def of(cls, text: str, code: str = UNKNOWN, **fields: object) -> "Notice":
        notice = cls(text)
        notice.code, notice.fields = code, fields
        return notice

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda value, as_text: value if isinstance(value, cls) else cls.of(as_text(value)), core_schema.str_schema()
        )


class Wording(NamedTuple):
    code: str  # model files keep it
    template: str

    def __call__(self, **fields: object) -> Notice:
        return Notice.of(self.template.format(**fields), self.code, **fields)


# Reading a file
WESTERN_ENCODING = Wording(
    "western_encoding", "The file is not UTF-8 and was read as Western Windows text; set `encoding` if it is not."
)
SINGLE_COLUMN = Wording("single_column", "The file was read as a single column; set `delimiter` if it has more.")
FULLEST_SHEET = Wording(
    "fullest_sheet", "The workbook has {sheets} sheets and '{sheet}', the fullest, was read; set `sheet` for another."
)
FAR_CELLS = Wording("far_cells", "Left out as far from the table: {places}; if that is data, move it next to the rest.")
FORMATS_UNREAD = Wording(
    "formats_unread", "The workbook's number formats could not be read, so a cell that shows 95% was read as 0.95."
)
ROWS_ABOVE_TABLE = Wording(
    "rows_above_table", "The table was taken to start at row {row}; set `skip_rows` if it does not."
)
NO_HEADER = Wording(
    "no_header", "The first row looks like data, so the columns were numbered; set `header` if it is not."
)
NO_HEADER_IN_BODY = Wording(
    "no_header_in_body", "The body has no header, so its columns were taken in the order of the training file."
)
NUMERIC_HEADER = Wording(
    "numeric_header", "The first row was taken as the header although it has numbers; set `header` if it is data."
)
ROW_NAMES = Wording(
    "row_names", "The header is one name short, so the first column was taken as row names, as R writes them."
)
UNITS_ROW = Wording(
    "units_row", "The row under the header holds units or a rule, and was left out; if it is data, {remedy}."
)
SECOND_HEADER_ROW = Wording(
    "second_header_row",
    "The row under the header was taken as part of it, as in a survey's export; if it is data, {remedy}.",
)
THREE_HEADER_ROWS = Wording(
    "three_header_rows",
    "The two rows under the header were taken as part of it, as in a survey's export; if they are data, {remedy}.",
)
SHORT_HEADER = Wording(
    "short_header",
    "The header is one name short, so the first column was left unnamed; if that is wrong, name every column.",
)
EMPTY_ROWS = Wording("empty_rows", "Left out as empty: {places}.")
NOTE_ROWS = Wording("note_rows", "Left out as a title, a note or a repeated header: {places}.")
FOOTER_ROWS = Wording("footer_rows", "Left out as a total or a footnote: {places}; if that is data, set `keep_footer`.")
DOUBTFUL_ROWS_SCORED = Wording("doubtful_rows_scored", "Scored, although it may be a total or a note: {places}.")
RAGGED_ROWS = Wording("ragged_rows", "Left out for too few or too many cells: {places}.")
PADDED_ROWS = Wording("padded_rows", "Filled with gaps at the end: {places}.")
NESTED_COLUMN = Wording("nested_column", "Column '{column}' holds lists or maps and was left out.")
ROW_WEIGHTS = Wording(
    "row_weights", "The rows have weights, which are in column '{column}'; name it as the job's `weight_column`."
)
REPEATED_NAME = Wording("repeated_name", "Column {number} repeats a name and is called '{column}'.")
MORE = Wording("more", "There are {count:,} more warnings like these.")

# Typing its columns
CODES_KEPT = Wording(
    "codes_kept",
    "Column '{column}' seems to hold codes, going by its leading zeros, letters or many digits, and was kept as "
    "spelled; use `types` to make it a number.",
)
MIXED_KEPT = Wording(
    "mixed_kept",
    "Column '{column}' has numbers among other values and was kept as spelled; use `types` to make it a number.",
)
DECIMAL_GUESSED = Wording(
    "decimal_guessed",
    "In column '{column}', the mark in a number such as 1{mark}234 was taken to separate {role}; set `decimal` if"
    " that is wrong.",
)
DIGITS_LOST = Wording(
    "digits_lost", "Some numbers in column '{column}' lost leading zeros or last digits; use `types` if they are codes."
)
DATE_ORDER_GUESSED = Wording(
    "date_order_guessed", "Dates in column '{column}' were read with the {first} first; set `date_order` if not."
)
CENTURY_GUESSED = Wording(
    "century_guessed", "Two-digit years in column '{column}' were read as {first} to {last}; set `first_year` if not."
)
STRAY_CELLS = Wording(
    "stray_cells",
    "Column '{column}' has something that is not a {kind} in {places}, which was read as a gap; use `types` to "
    "make the column a category.",
)
VALUES_MERGED = Wording(
    "values_merged",
    "Values in column '{column}' that differ only in case or spacing were merged; set `match_case` to keep them apart.",
)
LABELS_MERGED = Wording(
    "labels_merged", "Labels in column '{column}' that differ only in case or spacing are one class."
)

# The rows that train or measure a model
UNLABELLED_ROWS = Wording("unlabelled_rows", "Rows with no value in '{column}' were left out: {count:,} of {total:,}.")
OVERSAMPLED = Wording(
    "oversampled",
    "The file looks oversampled, so {count:,} copies of rare rows were left out, and probabilities and figures "
    "refer to the rows as collected. If the copies are real, set `copied_rows` to 'group'.",
)
COPIES = Wording("copies", "Rows that copy another ({count:,}) were never put across a split from it.")
LOPSIDED_COPIES = Wording(
    "lopsided_copies",
    "Rows that copy another ({count:,}) were never put across a split from it. If the file was oversampled, give "
    "the true `base_rate`, or upload it without the copies.",
)
WITHIN_GAP = Wording(
    "within_gap",
    "The last {count:,} rows by '{column}' were left out, as their labels may still change: they lie within the "
    "last `gap`.",
)
EVENTS_VANISH = Wording(
    "events_vanish",
    "The last {count:,} rows by '{column}' were left out, as their labels may still change: events all but vanish"
    " among them. A `gap` of 0 keeps them.",
)
UNRIPE_CLASS = Wording("unripe_class", "A class that only those rows have was left out with them.")
TINY_CLASS = Wording(
    "tiny_class", "The rarest class has very few rows ({count}), so the model and its metrics are very uncertain."
)
SEEN_ROWS = Wording("seen_rows", "Rows that the model was trained on were left out: {count:,} of {total:,}.")
UNDECIDED_ROWS = Wording(
    "undecided_rows",
    "Rows that equal a training row were kept, since new rows would too: {count:,} of {total:,}. If some may be "
    "the very same rows, give both tables an id column.",
)
SEEN_ROWS_UNCHECKED = Wording(
    "seen_rows_unchecked",
    "The table could not be checked for rows that the model was trained on, since its training dataset was "
    "deleted or is damaged, or the model was imported; any such rows flatter these figures.",
)
BASE_RATE_NOT_GIVEN = Wording(
    "base_rate_not_given",
    "The model was trained with a `base_rate`; if this table is sampled too, give it here as well.",
)

# Folds
FEW_FOLDS_FOR_CLASS = Wording(
    "few_folds_for_class", "Only {used} of {asked} folds were used, because the rarest class is tiny."
)
FEW_FOLDS_FOR_BLOCKS = Wording(
    "few_folds_for_blocks",
    "Only {used} of {asked} folds were used, because too few groups or periods hold every class.",
)
UNDATED_ROWS = Wording("undated_rows", "Rows with no '{column}' ({count:,}) trained the model, but lie in no fold.")
CLASSES_IN_ONE_GROUP = Wording(
    "classes_in_one_group",
    "Classes that lie in one group of '{column}' ({count}) cannot be learned while they are tested.",
)
NO_EARLIER_PERIOD = Wording(
    "no_earlier_period",
    "No tested period comes early enough to calibrate a later one, so each was calibrated on all the others, "
    "which may flatter the Brier score and the figures at the threshold.",
)

# The model
NO_TERMS = Wording(
    "no_terms",
    "No word of '{column}' comes in enough rows to be learned, so the model only sees whether it is missing.",
)
CATEGORY_LEFT_OUT = Wording(
    "category_left_out", "Column '{column}' was set to a category, but was left out. {reason} To use it, `include` it."
)
LEAK = Wording(
    "leak",
    "Column '{column}' may leak the target: {reason} If it is not known at the time of a prediction, add it to "
    "`exclude`.",
)
FIGURE_WITHOUT_LEAKS = Wording("figure_without_leaks", "Without the suspect columns, a quick forest gets {figure}.")
UNCONSTRAINED_BASELINE = Wording(
    "unconstrained_baseline",
    "This linear baseline does not obey `monotonic`; serve another of the comparison's models.",
)
HOLDS_ROWS = Wording(
    "holds_rows",
    "The model's file holds training rows, as those of 'knn' and 'svm' do, and whoever has the file can read them.",
)
STOPPED_EARLY = Wording("stopped_early", "{kept} of {asked} members were kept. {reason}")
PRECISION_OUT_OF_REACH = Wording(
    "precision_out_of_reach", "No threshold reaches a precision of {wanted:g}; the best, {best:.3g}, was chosen."
)
BUDGET_UNUSED = Wording(
    "budget_unused",
    "Scores are too tied or too few to use the alert budget of {budget:g}; the most that stays within it is "
    "{used:.3g}.",
)

# Predictions
UNSEEN_CATEGORY = Wording(
    "unseen_category", "Column '{column}' holds a category that training did not see; it was scored as a gap."
)
OTHER_CONVENTION = Wording("other_convention", "Read with {how}, unlike the training data: {columns}.")
PERCENT_DROPPED = Wording(
    "percent_dropped", "A percentage such as 12% was read as 12, since training had bare numbers there: {columns}."
)
STRAYS_SCORED = Wording(
    "strays_scored", "Column '{column}' has cells that are not of its type; they were scored as missing values."
)
UNCALIBRATED = Wording(
    "uncalibrated", "The model was trained with validation `none`, so its probabilities are only scores."
)
