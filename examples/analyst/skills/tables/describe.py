"""Usage: describe.py FILE [SHEET]"""

import sys

import pandas as pd
from tables import is_workbook, load

if len(sys.argv) < 2:
    sys.exit(__doc__)
name, *sheet = sys.argv[1:3]
if is_workbook(name):
    print("Sheets:", pd.ExcelFile(name).sheet_names)
table = load(name, *sheet)
print(f"{len(table)} rows, of which {table.duplicated().sum()} repeat an earlier one")
for header, values in table.items():
    if values.dtype.kind in "iufM":
        summary = f"from {values.min()} to {values.max()}"
    else:
        summary = f"most often {[str(value)[:40] for value in values.value_counts().index[:5]]}"
    print(f"{header!r}: {values.dtype}, {values.isna().sum()} missing, {values.nunique()} distinct, {summary}")
