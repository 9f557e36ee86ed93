"""Renders the pages of the Cron tab's detail pane. Each yields its rows lazily."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from hermes_tui.chronos.findings import profile_findings, remarks
from hermes_tui.chronos.overview import Orphan, Overview, Row, Section
from hermes_tui.model import text, times
from hermes_tui.model.cron import drift, verdict
from hermes_tui.model.cron.clock import Zone
from hermes_tui.model.cron.drift import Step, Timer
from hermes_tui.store.cron.chronos import Chronos
from hermes_tui.store.cron.history import RECENT, Entry
from hermes_tui.ui.cron import cells
from hermes_tui.ui.cron.census import state_of
from hermes_tui.ui.draw.lines import Line, fit, joined, paragraphs, plain, wrap
from hermes_tui.ui.draw.task import DOT

if TYPE_CHECKING:
    from hermes_tui.chronos.reconcile import Report

LONGEST_TEXT = 20_000
SIDE_BY_SIDE_FROM = 110
_FACTS_WIDTH = 52
_OUTPUT_BESIDE_FROM = 135
_BAR: Line = (("▎ ", "faint"),)
_SEVERITIES = {"ok": ("✓ ", "good"), "warning": ("! ", "warn"), "error": ("✗ ", "alert")}
_COMMAND = re.compile(r"(?i:(r))un `hermes-tui cron (reconcile|repair)[^`]*`")

Keys = Mapping[str, str]
"""The keys that stand for the commands `reconcile` and `repair`; none when read-only."""
Fact = tuple[str, Line]


class Past(NamedTuple):
    entries: Sequence[Entry] = ()
    output: str = ""
    """The newest one that was saved."""
    problem: str = ""


def job_page(row: Row, failure: str, keys: Keys, width: int, *, stale: bool) -> Iterator[Line]:
    def story(room: int) -> Iterator[Line]:
        if stale:
            yield from _said("error", "This is the job as it was last read.", room)
        else:
            yield from _verdict(row, failure, keys, room)

    if width < SIDE_BY_SIDE_FROM:
        yield from story(width)
        yield from _facts(chain(_schedule(row, width), _nas(row), _runs(row)), width)
        yield from _task(row, width)
        return
    schedule, rest = list(_schedule(row, _FACTS_WIDTH)), [*_nas(row), *_runs(row)]
    sides = [schedule, rest] if width >= 3 * _FACTS_WIDTH + 20 else [schedule + rest]
    room = width - len(sides) * (_FACTS_WIDTH + 3)
    left = chain(story(room), _task(row, room))
    rights = [list(_facts(side, _FACTS_WIDTH)) for side in sides]
    for y in range(max(map(len, rights))):
        parts = (fit(right[y] if y < len(right) else (), _FACTS_WIDTH) for right in rights)
        yield joined((fit(next(left, ()), room), *parts), (" │ ", "faint"))
    yield from left


def _verdict(row: Row, failure: str, keys: Keys, width: int) -> Iterator[Line]:
    (_, first), *rest = remarks(row)
    glyph, style = cells.mark(state_of(row))
    style = style.replace("dim", "soft")
    yield from paragraphs(_keyed(first, keys), width, style, ((f"{glyph} ", style),))
    if row.verdict.evidence not in first:
        yield from paragraphs(row.verdict.evidence, width, "soft", (("  ", ""),))
    if failure:
        yield from _said("error", failure, width)
    for severity, sentence in rest:
        yield from _said(severity, _keyed(sentence, keys), width)
    for note in row.section.profile.notes:
        yield from _said("warning", note, width)


def _schedule(row: Row, width: int) -> Iterator[Fact]:
    job, now = row.job, row.section.now
    yield "Schedule", plain(row.words)
    yield "", joined((plain(job.schedule.display, "dim"), plain(row.zone.name, "dim")), DOT)
    for place, instant in enumerate(row.next_times()):
        when = (row.zone.show(instant), "soft" if place else "")
        left = f"  {cells.countdown(instant, now)}"
        yield "" if place else "Next", (when, (left * (width >= _FACTS_WIDTH), "dim"))
    if meant := row.intended:
        yield "Intended", ((row.zone.show(meant), "warn"),)


def _nas(row: Row) -> Iterator[Fact]:
    if row.drift:
        job, zone = row.job, row.zone
        reason = row.drift.reason if row.drift.state == drift.UNKNOWN else ""
        yield "NAS drift", joined((cells.marked(row.drift.state), plain(reason, "soft")))
        wanted = drift.wants_timer(job, row.section.now)
        yield "Wanted", plain(zone.show(job.next_run) if wanted else "no timer")
        if row.drift.timer:
            yield from _armed(row.drift.timer, zone, "warn" if row.drifted else "")
        elif row.drift.state != drift.UNKNOWN:
            yield "Armed", plain("no timer", "warn" if row.drifted else "")


def _armed(timer: Timer, zone: Zone, style: str) -> Iterator[Fact]:
    yield "Armed", plain(zone.show(timer.instant), style)
    yield "Timer id", plain(timer.schedule_id or "not given", "soft")


def _runs(row: Row) -> Iterator[Fact]:
    job = row.job
    result, delivery = verdict.last_result(job)
    count = f"{job.completed:,}" + (f" of {job.times:,}" if job.times else "")
    yield "Runs", joined((plain(count), cells.strip(row, RECENT) if row.runs else ()))
    if result:
        yield "Result", joined((cells.outcome(result), plain(row.zone.show(job.last_run), "dim")))
    last = cells.outcome(delivery) if delivery not in ("", "local") else ()
    yield "Delivery", joined((last, plain(f"to {job.deliver}", "soft")))


def _task(row: Row, width: int) -> Iterator[Line]:
    job = row.job
    yield ()
    settings = {
        "Script": job.script and job.script + " (no agent)" * job.no_agent,
        "Skills": ", ".join(job.skills),
        "Workdir": job.workdir,
    }
    yield from _facts(((name, plain(value)) for name, value in settings.items() if value), width)
    if job.prompt:
        yield from _quoted(job.prompt, width)


def orphan_page(orphan: Orphan, zone: Zone, failure: str, keys: Keys, width: int) -> Iterator[Line]:
    if orphan.state == drift.ORPHAN:
        sentence = "No job wants this timer. Run `hermes-tui cron reconcile` to cancel it."
    else:
        sentence = "Its job may be in a file that cannot be read, so the timer is left alone."
    yield from _said("warning", _keyed(sentence, keys), width)
    if failure:
        yield from _said("error", failure, width)
    facts = [
        ("NAS drift", cells.marked(orphan.state)),
        *_armed(orphan.timer, zone, "warn"),
        ("Agent of", plain(", ".join(orphan.profiles))),
    ]
    yield from _facts(facts, width)


def history_page(past: Past, zone: Zone, width: int) -> Iterator[Line]:
    if past.problem:
        yield from _said("error", past.problem, width)
    elif not past.entries:
        yield (("No run is recorded, and no output is saved.", "dim"),)
    beside = past.output and width >= _OUTPUT_BESIDE_FROM
    room = width * 3 // 5 if beside else width
    runs = (
        row
        for entry in past.entries
        for row in wrap(entry_row(entry, zone), room - 2, rest=(("  ", ""),))
    )
    if not past.output:
        yield from runs
    elif not beside:
        yield from chain(runs, [()], _last_output(past.output, width))
    else:
        output = _last_output(past.output, width - room - 3)
        for run in runs:
            yield (*fit(run, room), (" │ ", "faint"), *next(output, ()))
        yield from ((*fit((), room), (" │ ", "faint"), *row) for row in output)


def entry_row(entry: Entry, zone: Zone) -> Line:
    run, when = entry.run, fit(plain(zone.show(entry.at), "soft"), 28)
    if run is None:
        return joined((when, (("▤ output only", "dim"),)))
    took = times.span(run.ended - run.began, 2) if run.began and run.ended else ""
    delivery = run.delivery_outcome
    return joined(
        (
            when,
            fit(cells.marked(text.line(run.status, 20)), 11),
            ((f"{took:>7}", "dim"),),
            fit(plain(run.source, "dim"), 7),
            (("▤ output" if entry.output else "", "dim"),),
            plain(delivery and f"delivery {delivery}", "soft"),
            plain(run.error, "alert"),
        )
    )


def _last_output(output: str, width: int) -> Iterator[Line]:
    yield (("Last output", "bold"),)
    yield from _quoted(output, width)


def plan_page(overview: Overview, plan: Sequence[Step], keys: Keys, width: int) -> Iterator[Line]:
    setups = [section.profile.chronos for section in overview.sections]
    doubts = [setup.problem for setup in setups if setup and setup.problem]
    doubts += [listing.error for listing in overview.listings if listing.error]
    for doubt in dict.fromkeys(doubts):
        yield from _said("warning", f"NAS drift is unknown: {doubt}", width)
    if any(one.profile.file is None for one in overview.sections) and overview.listings:
        yield from _said("warning", "While a jobs.json is unreadable, timers are kept.", width)
    if plan:
        sentence = f"{text.count(len(plan), 'step')} to take. Run `hermes-tui cron reconcile`."
        yield from _said("warning", _keyed(sentence, keys), width)
        yield from (_step_row(step, overview, width) for step in plan)
    elif not any(setup and setup.chosen for setup in setups):
        yield from paragraphs("No profile uses Chronos, so NAS has no timers.", width, "dim")
    elif overview.listings and not doubts:
        yield from _said("ok", "NAS is in sync: there is nothing to do.", width)
    elif not doubts:
        yield (("Asking NAS…", "dim"),)


def report_rows(report: "Report", at: str, overview: Overview, width: int) -> Iterator[Line]:
    yield ()
    yield from wrap(((f"Reconciled at {at}  ", "bold"), (report_words(report), "soft")), width)
    for problem in report.problems:
        yield from _said("error", problem, width)
    for step, error in sorted(report.outcomes, key=lambda outcome: not outcome.error):
        yield (_SEVERITIES["error" if error else "ok"], *_step_row(step, overview, width)[1:])
        if error:
            yield from paragraphs(error, width, "alert", (("  └ ", "dim"),))


def report_words(report: "Report") -> str:
    done, failed = len(report.outcomes) - len(report.failures), len(report.failures)
    if report.ok:
        return f"{text.count(done, 'step')} done; NAS's list confirms that it is in sync."
    return f"{text.count(done, 'step')} done, {failed:,} failed."


def _step_row(step: Step, overview: Overview, width: int) -> Line:
    job, timer = step.job, step.timer
    zones = (
        one.profile.zone for one in overview.sections if job and one.profile.name == job.profile
    )
    zone = next(zones, overview.sections[0].profile.zone)
    wanted = zone.show(job.next_run) if job and step.action != drift.CANCEL else ""
    armed = timer and "instead of " * bool(wanted) + zone.show(timer.instant)
    return (
        ("  ", ""),
        (f"{step.action:<8}", "accent"),
        *fit(plain(job.name if job else step.job_id), 28 if width >= 100 else 14),
        ("  ", ""),
        *joined((plain(wanted), plain(armed, "dim"))),
    )


def setup_page(
    section: Section, check: Callable[[Chronos], tuple[bool, str] | None], width: int
) -> Iterator[Line]:
    profile, setup = section.profile, section.profile.chronos
    for finding in profile_findings(section):
        yield from _said(finding.severity, finding.sentence, width)
    facts = [("Profile", joined((plain(profile.name), plain(profile.zone.name)), DOT))]
    if setup and setup.chosen:
        keys, token, unset = check(setup), setup.token, plain("not set", "warn")
        expired = token and token.expires is not None and token.expires <= section.now
        reach = ("✓ reachable  ", "good") if keys and keys[0] else ("✗ unreachable  ", "alert")
        facts += [
            ("Portal", plain(setup.portal_url) if setup.portal_url else unset),
            ("Callback", plain(setup.callback_url) if setup.callback_url else unset),
            ("Audience", plain(setup.expected_audience) if setup.expected_audience else unset),
            ("Keys", (reach, *plain(keys[1], "soft")) if keys else plain("checking…", "dim")),
            (
                "Token",
                plain(token.describe(section.now), "alert" if expired else "") if token else unset,
            ),
        ]
    elif setup:
        facts.append(("Chronos", plain("not configured, so NAS is never asked", "soft")))
    yield from _facts(facts, width)


def _facts(facts: Iterable[Fact], width: int) -> Iterator[Line]:
    for name, value in facts:
        yield from wrap(value, width, ((f"{name:<11}", "dim"),))


def _said(severity: str, sentence: str, width: int) -> Iterator[Line]:
    glyph = _SEVERITIES[severity]
    return islice(paragraphs(sentence[:LONGEST_TEXT], width, glyph[1], (glyph,)), 40)


def _quoted(words: str, width: int) -> Iterator[Line]:
    for row in paragraphs(words[:LONGEST_TEXT], width - 2, "soft"):
        yield (*_BAR, *row)
    if len(words) > LONGEST_TEXT:
        yield ((f"… and {text.count(len(words) - LONGEST_TEXT, 'more character')}", "dim"),)


def _keyed(sentence: str, keys: Keys) -> str:
    """Where a sentence names a command, name its key instead."""

    def press(found: re.Match[str]) -> str:
        key = keys.get(found[2])
        return f"{'P' if found[1] == 'R' else 'p'}ress {key}" if key else found[0]

    return _COMMAND.sub(press, sentence)
