import pytest

from hermes_tui.model.errors import Refused
from hermes_tui.store.kanban import logs


@pytest.fixture
def log(tmp_path):
    return tmp_path / "t_1.log"


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def drain(follower):
    return "".join(iter(follower.read, ""))


@pytest.mark.parametrize(
    ("size", "text"),
    [(99, "one\ntwo\nthree\n"), (10, "two\nthree\n"), (9, "three\n"), (3, "ee\n"), (0, "")],
)
def test_the_tail_starts_at_a_line(log, size, text):
    log.write_text("one\ntwo\nthree\n")
    assert logs.tail(log, size) == text


def test_the_tail_of_a_huge_file_is_found_by_seeking(log):
    with log.open("wb") as file:
        file.seek(64 * 2**30)
        file.write(b"\nthe end\n")
    assert logs.tail(log, 100) == "the end\n"


def test_a_log_that_appears_later_is_followed_from_its_start(log):
    assert logs.tail(log, 10) is None
    with logs.Follower(log, 4) as follower:
        assert drain(follower) == ""
        log.write_text("first\nsecond\n")
        assert drain(follower) == "first\nsecond\n"


def test_rotation_loses_neither_the_old_end_nor_the_new_start(log):
    log.write_text("old\n")
    with logs.Follower(log) as follower:
        assert drain(follower) == "old\n"
        append(log, b"last words\n")
        log.rename(log.with_suffix(".log.1"))
        log.write_text("new\n")
        assert drain(follower) == "last words\nnew\n"


@pytest.mark.parametrize("rewritten", ["x\n", "a longer text than was there\n"])
def test_truncation_starts_again(log, rewritten):
    log.write_text("the first run\n")
    with logs.Follower(log) as follower:
        drain(follower)
        log.write_text(rewritten)
        assert drain(follower) == rewritten


def test_a_character_split_between_writes_comes_whole(log):
    data = "完了".encode()
    log.write_bytes(data[:4])
    with logs.Follower(log) as follower:
        first = drain(follower)
        append(log, data[4:] + b"\xff")
        assert first + drain(follower) == "完了�"


def test_an_id_cannot_leave_the_folder(home):
    with pytest.raises(Refused):
        logs.log_path(home.board(), "../../auth")
