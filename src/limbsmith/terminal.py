"""The tables that the commands print."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from limbsmith.api import Report

_CLAIM_STYLES = {"proved": "green", "tested": "cyan", "FAILED": "bold red"}
Cell = str | int | None


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    cells = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, heading in enumerate(headings):
        numeric = all(not isinstance(row[index], str) for row in cells)
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(_shown, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def _shown(cell: Cell) -> Text:
    if isinstance(cell, str):
        return Text(cell, _CLAIM_STYLES.get(cell, ""))
    return Text("-" if cell is None else f"{cell:,}")


def print_report(report: Report) -> None:
    rows: list[Sequence[Cell]] = [
        (each.contract.symbol, "proved" if each.proved else "FAILED", each.cycles, each.flash, each.stack)
        for each in report.kernels
    ]
    rows += [
        (each.symbol, "FAILED" if each.failure else "tested", each.cycles, report.flash, each.stack)
        for each in report.functions
    ]
    first = report.kernels[0]
    print()
    print_table((report.manifest.target.name, "claim", "cycles", "flash", "stack"), rows)
    if first.emulator:
        print(f"\nRun in {first.emulator}; cycles are {first.cycle_basis}, sizes are in bytes.")
    for note in report.notes:
        print(note)
