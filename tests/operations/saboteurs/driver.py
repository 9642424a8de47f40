"""`driver.py MOMENT TABLE COMMAND...`: the taxolake command, with something in the way of its write to TABLE.

`writing` kills it as soon as it has begun a file, and `committing` once all its files are written. `meeting` holds
its commit back until a second driver has come as far.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from taxolake.cli import main
from taxolake.lake.delta_log import DeltaLog

moment, table = sys.argv.pop(1), sys.argv.pop(1)
folder, commit = Path(os.environ["TAXOLAKE_WAREHOUSE"], table), DeltaLog.commit


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def files():
    return {(parent, name) for parent, _, names in os.walk(folder) for name in names}


def die_at_first_file(earlier):
    while files() <= earlier:
        time.sleep(0.001)
    die()


def meet():
    Path(f"{os.getpid()}.waiting").touch()
    while len(list(Path().glob("*.waiting"))) < 2:
        time.sleep(0.01)


def hindered_commit(log, *arguments, **options):
    if log.table.name == table:
        (meet if moment == "meeting" else die)()
    return commit(log, *arguments, **options)


DeltaLog.commit = hindered_commit
if moment == "writing":
    threading.Thread(target=die_at_first_file, args=[files()], daemon=True).start()
main()
