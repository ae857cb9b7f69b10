"""Writes the same records as ../record.cjs."""

import json
import os
import subprocess
import time

# Tests may replace these.
_open, _dumps, _getpid, _output_of = open, json.dumps, os.getpid, subprocess.check_output
_CALLERS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "callers.cjs")


def failed_subtest(index, describe):
    """A label is made from the test's own values, whose repr may raise."""
    try:
        return {"index": index, "label": describe()}
    except Exception:
        return {"index": index, "label": str(index)}


class Run:
    @staticmethod
    def start(runner):
        """None inside another run: a runner that a test starts is part of that test."""
        folder = os.environ.pop("BATON_REPORTS", None)
        return Run(folder, runner) if folder and os.path.isdir(folder) else None

    def __init__(self, folder, runner):
        self.folder = folder
        self.pid = _getpid()
        self.env = dict(os.environ, ELECTRON_RUN_AS_NODE="1", NODE_OPTIONS="")
        self.failed = False
        self.file = _open(os.path.join(folder, "%d-%d.jsonl" % (time.time() * 1000, self.pid)), "a")
        self.write(type="start", runner=runner)

    def write(self, **entry):
        if _getpid() == self.pid:
            self.file.write(_dumps({key: value for key, value in entry.items() if value is not None}) + "\n")
            self.file.flush()

    def test(self, **test):
        self.failed |= test["status"] == "failed"
        self.write(type="test", **test)

    def error(self, file, message):
        self.failed = True
        self.write(type="error", file=file, message=message[:4000])

    def partial(self):
        self.write(type="partial")

    def end(self):
        self.write(type="end", callers=self.callers() if self.failed else None)
        self.file.close()
        os.environ["BATON_REPORTS"] = self.folder

    def callers(self):
        try:
            return json.loads(_output_of([self.env["BATON_NODE"], _CALLERS], env=self.env)) or None
        except Exception:
            return None
