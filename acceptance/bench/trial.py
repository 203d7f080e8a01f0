"""Call one trial in this fresh process: `trial.py FOLDER MODULE.FUNCTION ARGUMENTS_JSON`."""

import importlib
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    folder, name, arguments = sys.argv[1:]
    module, function = name.split(".")
    given = {"path": Path(folder, "ledger.db")} | json.loads(arguments)
    figures = getattr(importlib.import_module(module), function)(**given)
    Path(folder, "figures.json").write_text(json.dumps(figures))
