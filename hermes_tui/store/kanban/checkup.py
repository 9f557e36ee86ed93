"""What `doctor` says about the dispatcher, the boards and their tasks."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from hermes_tui.model import text
from hermes_tui.model.errors import Broken, Empty, Failure, Missing
from hermes_tui.model.findings import Finding, Severity
from hermes_tui.model.scene import Scene
from hermes_tui.model.task import Task
from hermes_tui.store.home import Home
from hermes_tui.store.kanban import boards, diagnostics, queue, reads, versions, why
from hermes_tui.store.kanban.board import Board
from hermes_tui.store.kanban.scene import survey

# A pause is told once, for the dispatcher, and a few quiet minutes are no fault.
_NOT_PER_TASK = ("paused", "quiet")


def kanban_findings(home: Home) -> list[Finding]:
    scene = survey(home)
    found, work = [], 0
    for slug in queue.active_boards(home).values():
        try:
            boards.settings(home.board(slug))
        except Broken as failure:
            found.append(Finding("warning", "boards", slug, str(failure)))
        try:
            with ThreadPoolExecutor(1) as pool, Board(home, slug, wait=5) as board, board.reading():
                verdict = pool.submit(_check_pages, home, slug)  # it reads the whole file
                counts = reads.counts(board)
                work += counts.get("ready", 0) + counts.get("running", 0)
                about_tasks = _about_tasks(board, scene)
                found += [_soundness(board, counts, verdict.result()), *about_tasks]
        except Failure as failure:
            unused = isinstance(failure, Missing) and not isinstance(failure, Empty)
            found.append(Finding("ok" if unused else "error", "boards", slug, str(failure)))
    return [*_about_dispatcher(scene, work), *found]


def _about_dispatcher(scene: Scene, work: int) -> Iterator[Finding]:
    for problem in scene.problems:
        yield Finding("error", "dispatcher", "settings", problem)
    dispatcher = scene.dispatcher
    severity: Severity = "ok"
    sentence = dispatcher.evidence
    for problem in scene.problems if dispatcher.kind != "unknown" else ():
        sentence = sentence.removeprefix(f"{problem} ")
    if dispatcher.kind == "none" and work:
        severity = "error"
        sentence += f" Ready or running: {text.count(work, 'task')}."
    elif scene.pause or dispatcher.kind == "unknown":
        severity = "warning"
    elif dispatcher.kind == "none":
        sentence += " No task needs one now."
    yield Finding(severity, "dispatcher", dispatcher.label, sentence)


def _check_pages(home: Home, slug: str) -> str:
    with Board(home, slug, wait=5) as board:
        return str(board.value("PRAGMA quick_check(1)"))


def _soundness(board: Board, counts: dict[str, int], verdict: str) -> Finding:
    path, slug = board.paths.db, board.paths.slug
    if verdict != "ok":
        damage = f"{path} is damaged ({text.line(verdict, 200)}); restore it from a backup."
        return Finding("error", "boards", slug, damage)
    tasks = text.count(sum(counts.values()), "task")
    version = versions.features(board).version
    written = "a Hermes after 0.19" if version == "newer" else f"Hermes {version}"
    return Finding("ok", "boards", slug, f"{path}: {tasks}, in the format of {written}.")


def _about_tasks(board: Board, scene: Scene) -> list[Finding]:
    tasks = board.select(Task, f"WHERE t.rowid IN ({reads.UNFINISHED_ROWS})", brief=True)
    whys = why.causes(board, tasks, why.moment_of(board, scene), full=True, turns=False)
    found = []

    def add(severity: Severity, task: Task, sentence: str) -> None:
        subject = f"{board.paths.slug}/{task.id}"
        found.append(Finding(severity, "tasks", subject, sentence))

    for task in tasks:
        cause = whys[task.id]
        if cause.tone not in ("calm", "active") and cause.cause not in _NOT_PER_TASK:
            add("error" if cause.tone == "alert" else "warning", task, cause.sentence)
        for flaw in task.flaws:
            add("warning", task, f"Its row is odd: {flaw}.")
    for task, each in diagnostics.of_board(board, scene):
        for diagnostic in each:
            severity: Severity = "warning" if diagnostic.severity == "warning" else "error"
            add(severity, task, f"{diagnostic.title}. {diagnostic.detail}")
    return found
