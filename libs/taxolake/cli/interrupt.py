"""Ctrl-C: the job cleans up, and the command ends with one line and the shell's exit status for it."""

import contextlib
import logging
import signal
import sys
import threading
from collections.abc import Iterator

INTERRUPTED = 128 + signal.SIGINT


@contextlib.contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Libraries turn a KeyboardInterrupt into errors of their own, so after the signal any error means the same."""
    signalled = threading.Event()

    def interrupt(*_: object) -> None:
        signalled.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait for the clean-up
        logging.disable()  # Py4J logs a traceback for the call that it was in
        threading.excepthook = lambda _: None
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    previous = signal.getsignal(signal.SIGINT)
    listens = previous is not signal.SIG_IGN and threading.current_thread() is threading.main_thread()
    if listens:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        if not (signalled.is_set() or isinstance(error, KeyboardInterrupt)):
            raise
        if signalled.is_set():
            _end_children()
        print("Interrupted.", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        if listens and not signalled.is_set():
            signal.signal(signal.SIGINT, previous)


def _end_children() -> None:
    """Spark's JVM ignores Ctrl-C. One that is still starting would outlive us, and then print a stack trace."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.terminate()
