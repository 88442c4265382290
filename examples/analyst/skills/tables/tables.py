"""Reads tables as people save them, and writes charts and spreadsheets to outputs/."""

import codecs
import csv
import hashlib
import io
from pathlib import Path

import pandas as pd

SAMPLE_ROWS = 1000


def is_workbook(name: str) -> bool:
    return Path(name).suffix.lower() in (".xlsx", ".xlsm")


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _separator(text: str) -> str:
    """The one that gives the header the most columns."""
    header = text[:100_000].lstrip("\r\n")
    return max(",;\t|", key=lambda sep: len(next(csv.reader(io.StringIO(header, newline=""), delimiter=sep), [])))


def _read_csv(data: bytes, options: dict) -> pd.DataFrame:
    text = _decode(data)
    # "NA" is also Namibia and North America.
    options = {"sep": _separator(text), "keep_default_na": False, "na_values": [""], "low_memory": False, **options}
    sample = pd.read_csv(io.StringIO(text), **{**options, "dtype": str, "parse_dates": False, "nrows": SAMPLE_ROWS})
    codes = {column: str for column in sample if sample[column].str.fullmatch(r"0\d+", na=False).any()}
    return pd.read_csv(io.StringIO(text), **{"dtype": codes, **options})


def _read_workbook(data: bytes, sheet: str | int, options: dict) -> pd.DataFrame:
    """Parsing is slow, so the result is kept in the workspace for later commands."""
    key = hashlib.sha256(data + repr((sheet, options, pd.__version__)).encode()).hexdigest()
    kept = Path(".tables", key)
    if not kept.exists():
        # Each cell has a type of its own, so text that looks like a number stays text.
        options = {"dtype": object, "keep_default_na": False, "na_values": [""], **options}
        kept.parent.mkdir(exist_ok=True)
        pd.read_excel(io.BytesIO(data), sheet_name=sheet, **options).infer_objects().to_pickle(kept)
    return pd.read_pickle(kept)


def load(name: str, sheet: str | int = 0, **options) -> pd.DataFrame:
    data = Path(name).read_bytes()
    return _read_workbook(data, sheet, options) if is_workbook(name) else _read_csv(data, options)


def save_chart(axes, name: str) -> None:
    axes.figure.savefig(Path("outputs", name), dpi=150, bbox_inches="tight")


def save_sheets(sheets: dict[str, pd.DataFrame], name: str) -> None:
    """Writes each table under its title. An index is written only if it has a name, as after groupby."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def cell_of(page, value):
        if not isinstance(value, (str, tuple, pd.Period, pd.Interval)):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("", str(value)))
        # Text from an upload that starts with "=" would otherwise run as a formula on the reader's computer.
        cell.data_type = "s"
        return cell

    book = Workbook(write_only=True)
    for title, given in sheets.items():
        table = given.reset_index() if any(given.index.names) else given
        page = book.create_sheet(title)
        page.freeze_panes = "A2"
        for number, (header, values) in enumerate(table.head(SAMPLE_ROWS).items(), 1):
            longest = max(len(str(value)) for value in [header, *values])
            page.column_dimensions[get_column_letter(number)].width = min(longest + 2, 60)
        page.append([cell_of(page, header) for header in table.columns])
        for row in table.itertuples(index=False):
            page.append([cell_of(page, value) for value in row])
    book.save(Path("outputs", name))
