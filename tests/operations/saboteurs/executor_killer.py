"""PySpark's daemon, but the first task to finish the function KILL_IN kills its own executor.

It leaves a file with the function's name in the folder KILL_RECORDS.
"""

import importlib
import os
import signal
from pathlib import Path

from pyspark import daemon


def sabotage(module, name, executor):
    work = getattr(module, name)

    def work_and_die(*arguments, **options):
        result = work(*arguments, **options)
        try:
            Path(os.environ["KILL_RECORDS"], f"{name}.killed").touch(exist_ok=False)
        except FileExistsError:
            return result
        os.kill(executor, signal.SIGKILL)
        os._exit(1)

    setattr(module, name, work_and_die)


if __name__ == "__main__":
    module, name = os.environ["KILL_IN"].split(":")
    sabotage(importlib.import_module(module), name, executor=os.getppid())
    daemon.manager()
