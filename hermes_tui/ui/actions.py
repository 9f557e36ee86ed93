"""Every action, declared once. Keys, footer, help, palette and `docs/keys.md` come from here."""

from typing import NamedTuple

from hermes_tui.model import transitions

TABS = ("board", "inbox", "swarms", "cron")


class Action(NamedTuple):
    id: str
    keys: str
    """Textual's names for the keys, or their characters, separated by spaces."""
    label: str
    help: str
    handler: str = ""
    """`module:function` under `hermes_tui.ui`, given the app. Without one, the action is the
    method `do_<id>` of the open tab or of the app."""
    writes: bool = False
    needs_task: bool = False
    rule: transitions.Action | None = None
    """The transition whose rule says whether the action applies to a task."""
    hint: bool = False
    """Shown in the footer while it applies."""

    @property
    def bulk(self) -> bool:
        """Whether it can be applied to several marked tasks."""
        return self.id not in ("fix", "edit", "unlink", "post", "specify", "decompose")


class Group(NamedTuple):
    title: str
    tabs: tuple[str, ...]
    actions: tuple[Action, ...]


def _task(
    id: str,
    keys: str,
    label: str,
    help: str,
    module: str,
    rule: transitions.Action | None = None,
    hint: bool = False,
) -> Action:
    """An action that changes the task under the cursor, or the marked ones."""
    return Action(id, keys, label, help, f"tasks.{module}:{id}", True, True, rule, hint)


def _look(id: str, keys: str, label: str, help: str) -> Action:
    return Action(id, keys, label, help, f"tasks.look:{id}", needs_task=True)


# fmt: off
GROUPS = (
    Group("Answer", TABS[:3], (
        _task("unblock", "u", "Answer and unblock", "Store an answer and resume the task",
              "answer", "unblock", hint=True),
        _task("fix", "f", "Fix", "Apply the remedy that the task's why offers", "fix", hint=True),
        _task("block", "b", "Block", "Block with a reason and a kind", "answer", "block", True),
        _task("comment", "c", "Comment", "Add a comment", "answer", hint=True),
        _task("approve", "o", "Approve", "Approve a task in review", "finish", "approve", True),
        _task("request_changes", "O", "Request changes", "Send a task in review back",
              "finish", "request_changes", hint=True),
    )),
    Group("Change", TABS[:3], (
        Action("new", "n", "New", "Create a task", "tasks.create:new", writes=True, hint=True),
        Action("new_swarm", "S", "New swarm", "Create workers, a verifier and a synthesizer",
               "tasks.create:new_swarm", writes=True),
        _task("edit", "e", "Edit", "Edit title, body, priority and result", "create"),
        _task("assign", "a", "Assign", "Give the task to a profile", "moves", "assign"),
        _task("raise_priority", "+ =", "Raise priority", "Add one to the priority", "moves"),
        _task("lower_priority", "-", "Lower priority", "Take one from the priority", "moves"),
        _task("move", "m", "Move", "Move to another column; dragging works too", "moves",
              hint=True),
        _task("promote", "p", "Promote", "Make a waiting task ready", "moves", "promote"),
        _task("schedule", "s", "Schedule", "Park until someone unblocks it", "answer", "schedule"),
        _task("complete", "d", "Complete", "Mark as done, with a result", "finish", "complete"),
        _task("request_review", "R", "Request review", "Hand the task to a reviewer",
              "finish", "request_review"),
        _task("reclaim", "r", "Reclaim", "Stop the worker and requeue", "moves", "reclaim"),
        _task("archive", "x", "Archive", "Take off the board, keeping it", "moves", "archive"),
        _task("delete", "X", "Delete", "Delete an archived task for good", "moves", "delete"),
        _task("link", "L", "Link", "Make the task wait on another", "links"),
        _task("unlink", "U", "Unlink", "Remove a dependency", "links"),
        _task("attach", "A", "Attach", "Attach a file", "links"),
        _task("post", "P", "Post", "Post a key and value to the swarm's blackboard", "links"),
        _task("specify", "i", "Specify", "Have a model turn a triage task into a spec",
              "planning"),
        _task("decompose", "I", "Decompose", "Have a model split a triage task into subtasks",
              "planning"),
        Action("dispatch", "D", "Dispatch now", "Start workers for the ready tasks, once",
               "tasks.fix:dispatch", writes=True),
    )),
    Group("Look", TABS[:3], (
        _look("tree", "t", "Dependency tree", "Show what it waits on and holds up, and jump there"),
        _look("context", "w", "Worker's view", "Show what a worker on this task reads"),
        _look("copy_id", "y", "Copy id", "Copy the task's id, over SSH too"),
        _look("copy_text", "Y", "Copy text", "Copy the title, question, body and result"),
        Action("activity", "v", "Activity", "Follow the board's events", "activity:activity"),
    )),
    Group("Board", ("board",), (
        Action("filter", "/", "Filter", "Filter by word, id, @assignee, tenant:, status: or body:",
               hint=True),
        Action("mark", "space", "Mark", "Mark a card; actions then apply to all marked cards"),
        Action("mark_lane", "*", "Mark column", "Mark every card in the column"),
        Action("lanes", "z", "Lanes by assignee", "Switch columns between status and assignee"),
        Action("archived", ".", "Show archived", "Show or hide the archived column"),
    )),
    Group("Cron", ("cron",), (
        Action("reconcile", "R", "Reconcile", "Arm, re-arm and cancel at NAS as the plan shows",
               writes=True, hint=True),
        Action("repair_job", "f", "Fix", "Set the next run to what the schedule means",
               writes=True, hint=True),
        Action("new_job", "n", "New", "Create a job", writes=True, hint=True),
        Action("edit_job", "e", "Edit", "Edit the job", writes=True, hint=True),
        Action("pause_job", "p", "Pause or resume", "Pause the job, or resume it",
               writes=True, hint=True),
        Action("run_job", "r", "Run now", "Run the job once, now", writes=True, hint=True),
        Action("remove_job", "x", "Remove", "Remove the job and its outputs", writes=True),
        Action("ask_nas", "a", "Ask NAS", "Ask NAS again what it has armed"),
        Action("job_output", "o", "Outputs", "Read the saved output of a run"),
        Action("filter_jobs", "/", "Filter", "Filter jobs by name, id, profile or verdict"),
        Action("copy_job", "y", "Copy id", "Copy the job's id, over SSH too"),
    )),
    Group("Move around", TABS, (
        Action("up", "k up", "Up", "Move the cursor up"),
        Action("down", "j down", "Down", "Move the cursor down"),
        Action("left", "h left", "Left", "Go to the column on the left"),
        Action("right", "l right", "Right", "Go right; from a list of tasks, to the card"),
        Action("first", "g home", "First", "Go to the top"),
        Action("last", "G end", "Last", "Go to the bottom"),
        Action("page_up", "pageup ctrl+u", "Page up", "Go up a page"),
        Action("page_down", "pagedown ctrl+d", "Page down", "Go down a page"),
        Action("open", "enter", "Open", "Enlarge the detail pane, or shrink it again"),
        Action("back", "escape", "Back", "Leave the enlarged pane, the marks or the filter"),
        Action("next_page", "tab ]", "Next page", "Show the detail pane's next page"),
        Action("previous_page", "shift+tab [", "Previous page", "Show its previous page"),
        Action("detail_down", "J", "Scroll detail down", "Scroll the detail pane down"),
        Action("detail_up", "K", "Scroll detail up", "Scroll the detail pane up"),
    )),
    Group("App", TABS, (
        Action("board_tab", "1", "Board", "Show the board"),
        Action("inbox_tab", "2", "Inbox", "Show what waits on a person, on all boards"),
        Action("swarms_tab", "3", "Swarms", "Show swarms and their blackboards"),
        Action("cron_tab", "4", "Cron", "Show cron jobs and NAS drift"),
        Action("boards", "B", "Switch board", "Open another board", "palette:boards"),
        Action("theme", "T", "Light or dark", "Switch between the two themes"),
        Action("palette", "ctrl+p :", "Commands", "Find a command or a task", "palette:palette"),
        Action("help", "?", "Help", "List the keys", "help:show_help"),
        Action("suspend", "ctrl+z", "Suspend", "Go back to the shell; `fg` resumes"),
        Action("quit", "q", "Quit", "Leave the app; Ctrl+C does too"),
    )),
)
# fmt: on

IN_PROMPTS = (
    ("enter", "Send", "Send what is in the fields"),
    ("^j", "New line", "Add a line; a paste keeps its lines"),
    ("tab", "Next field", "Take the suggestion, and go to the next field"),
    ("^o", "Editor", "Edit the field in $EDITOR"),
    ("^t", "Worker's view", "Preview what the worker will read, with your answer"),
    ("pagedown", "Scroll", "Scroll a long question; pageup goes back"),
    ("esc", "Keep draft", "Close, keeping the text for later"),
    ("^r", "Reset", "Discard the draft"),
)

ACTIONS = {action.id: action for group in GROUPS for action in group.actions}
ON_TAB = {
    tab: [action for group in GROUPS if tab in group.tabs for action in group.actions]
    for tab in TABS
}
