"""A program that stands between a dispatcher and one worker. It imports nothing that is slow.

It forks the worker-to-be, prints its pid, and records how it ends. The worker-to-be waits for its
command on standard input, which the dispatcher sends once that pid is committed; if the dispatcher
dies first, nothing runs. Standard error is the task's log, and the argument is the descriptor of
the trace (see `store.kanban.traces`).
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` would double the start-up
import marshal
import os
import sys

_DEFAULT_SIGNALS = ("SIGPIPE", "SIGXFSZ", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGCHLD")


def main(trace: int) -> None:
    os.set_inheritable(trace, False)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for name in _DEFAULT_SIGNALS:
        if name != "SIGPIPE":  # a dead dispatcher's pipe must not end us
            signal.signal(getattr(signal, name), signal.SIG_DFL)
    if os.fork():  # the dispatcher reaps this one at once, and so never has a zombie
        return
    if worker := os.fork():
        keep(worker, trace)
    else:
        become_worker(trace)


def become_worker(trace: int) -> None:
    os.setsid()
    answers = os.dup(1)  # a successful exec closes it, which tells the dispatcher so
    os.dup2(2, 1)
    try:
        os.write(answers, b"%d\n" % os.getpid())
        argv, env, folder = marshal.loads(sys.stdin.buffer.read())
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.chdir(folder)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execve(argv[0], argv, env)
    except (OSError, EOFError, ValueError) as error:
        os.write(trace, b'{"ran": false}\n')
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            os.write(answers, b"%d" % (error.errno or 0))


def keep(worker: int, trace: int) -> None:
    os.closerange(0, 3)
    code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    try:
        if code:  # what a failed worker leaves running would work on beside its successor
            os.killpg(worker, signal.SIGKILL)
    except OSError:
        pass
    os.write(trace, b'{"code": %d}\n' % code)


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)
