"""Copying an xlsx or xlsm workbook with columns added to some of its sheets."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from ...console import print_status
from ..output_columns import AddedColumn, to_cells
from ..table import RowBatch, Table
from .excel_tables import extend_excel_table
from .filters import extend_filter_name
from .package import Element, XlsxPackage, open_new_part, serialize_part, translate_workbook_errors
from .placement import choose_placement
from .sheet_patch import SheetPatch


class WorkbookCopyWriter:
    """Collects the added values, then copies the workbook. Unaffected parts stay identical.

    path (Path): The input workbook.
    tables (Sequence[Table]): Its sheets that receive the columns.
    file (IO[bytes]): The output.
    column_names (Sequence[str]): The added columns.
    list_separator (str): Joins a list of labels.
    """

    def __init__(
        self,
        path: Path,
        tables: Sequence[Table],
        file: IO[bytes],
        column_names: Sequence[str],
        list_separator: str,
    ) -> None:
        self._path = path
        self._file = file
        with translate_workbook_errors(path), ZipFile(path) as archive:
            package = XlsxPackage(archive)
            self._patches = {
                table.sheet_name: SheetPatch(
                    choose_placement(package, table, column_names), column_names, list_separator
                )
                for table in tables
            }

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Record the added values of a batch."""
        rows = zip(batch.row_numbers, zip(*map(to_cells, columns)))
        self._patches[batch.table.sheet_name].values_by_row.update(rows)

    def finish(self) -> None:
        """Write the copy."""
        with (
            translate_workbook_errors(self._path),
            ZipFile(self._path) as archive,
            ZipFile(self._file, "w", ZIP_DEFLATED) as output,
        ):
            package = XlsxPackage(archive)
            edited_parts = self._edit_dependent_parts(package)
            patches = {package.find_sheet_part(name): each for name, each in self._patches.items()}
            for member in archive.infolist():
                name = member.filename
                if name in patches:
                    patches[name].write_part(package, name, output)
                elif name in edited_parts:
                    output.writestr(name, serialize_part(edited_parts[name]))
                elif not member.is_dir():
                    with (
                        archive.open(member) as source,
                        open_new_part(output, name, member.file_size) as destination,
                    ):
                        shutil.copyfileobj(source, destination)

    def _edit_dependent_parts(self, package: XlsxPackage) -> dict[str, Element]:
        """Return the workbook part and the extended table parts, by part name."""
        workbook = package.parse_part(package.workbook_part)
        edited_parts = {package.workbook_part: workbook}
        for sheet_name, patch in self._patches.items():
            new_columns = patch.placement.new_columns
            excel_table = patch.placement.excel_table
            if len(new_columns) < len(patch.placement.column_indices):
                # The stored results of formulas that read a replaced column are out of date.
                for settings in workbook.iterfind("{*}calcPr"):
                    settings.set("fullCalcOnLoad", "1")
            if not new_columns:
                continue
            extend_filter_name(workbook, sheet_name, new_columns[-1])
            if excel_table and extend_excel_table(excel_table, new_columns, patch.new_names):
                edited_parts[excel_table.part_name] = excel_table.root
            elif excel_table:
                print_status(
                    f"The Excel table {excel_table.root.get('displayName')!r} in sheet "
                    f"{sheet_name!r} cannot be extended to the added columns. Resize it before "
                    "sorting, or the added cells will not move with their rows."
                )
        return edited_parts
