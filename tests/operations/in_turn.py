"""`in_turn.py COMMANDS`: runs scripts of jobs/ one after another in one Spark application. COMMANDS is a JSON list."""

import contextlib
import io
import json
import runpy
import sys

results = []
for command in json.loads(sys.argv[1]):
    sys.argv = command
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            runpy.run_path(sys.argv[0], run_name="__main__")
        except SystemExit as end:
            if end.code:
                sys.exit(f"failed: {sys.argv}")
    results.append(json.loads(output.getvalue()))
print(json.dumps(results))
