"""Reading the saved outputs of a job's runs."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hermes_tui.chronos.overview import Row
from hermes_tui.model.errors import Refused
from hermes_tui.store.cron import history
from hermes_tui.ui.cron.changes import named
from hermes_tui.ui.cron.pages import entry_row
from hermes_tui.ui.cron.pane import MOST_RUNS
from hermes_tui.ui.dialogs.dialog import Reader
from hermes_tui.ui.dialogs.picker import Option, Picker
from hermes_tui.ui.draw.lines import Line
from hermes_tui.ui.draw.markdown import markdown

if TYPE_CHECKING:
    from hermes_tui.ui.app import HermesApp


async def show_outputs(app: "HermesApp", row: Row) -> None:
    async def read(path: str) -> None:
        output = await asyncio.to_thread(history.read_output, Path(path))

        def rows(width: int) -> Iterator[Line]:
            return markdown(output or "(empty)", width)

        await app.push_screen(Reader(f"{named(job)}  {Path(path).name}", rows, source=output))

    job, home = row.job, row.section.home
    entries = await asyncio.to_thread(
        history.read_history, home, job.profile, job.id, row.zone, MOST_RUNS
    )
    options = [Option(str(one.output), entry_row(one, row.zone)) for one in entries if one.output]
    if not options:
        raise Refused(f"No output of {named(job)} is saved.")
    if len(options) == 1:
        await read(str(options[0].value))
    else:
        await app.push_screen(Picker(f"Outputs of {named(job)}", options, read, verb="Read"))
