"""A pytest plugin. PYTEST_DONT_REWRITE"""

import hashlib
import json
import os
import re

import pytest
from _pytest.assertion import rewrite

from baton_record import Run, failed_subtest

INTERRUPTED, INTERNAL_ERROR, USAGE_ERROR = 2, 3, 4


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config):
    run = Run.start("pytest")
    if run or "PYTEST_XDIST_WORKER" in os.environ:
        # pytest keeps bytecode of its own for test files, which goes stale as Python's does.
        rewrite._read_pyc = lambda *args, **kwargs: None
        early_config.pluginmanager.register(NoRecording())
    if run:
        early_config.pluginmanager.register(Recorder(run))
        early_config.add_cleanup(run.end)
    outcome = yield
    if run and outcome.excinfo:
        error = outcome.excinfo[1]
        run.error(str(getattr(error, "path", "")) or None, str(error))
        run.partial()
        early_config._ensure_unconfigure()


def message_of(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = report.longreprtext.splitlines()
    return crash.message if crash else "\n".join([line[1:].strip() for line in lines if line[:2] == "E "] or lines)


def row_of(item):
    """A hash of the test and its values, if pytest names the row by its place, as it does for a list or an object."""

    def plain(value):
        return vars(value) if hasattr(value, "__dataclass_fields__") else type(value).__name__

    try:
        values = item.callspec.params
        if any(re.search(r"(^|-)%s\d+(-|$)" % re.escape(name), item.callspec.id) for name in values):
            text = item.nodeid.partition("[")[0] + json.dumps(values, default=plain, skipkeys=True)
            return hashlib.sha256(text.encode()).hexdigest()[:12]
    except Exception:
        # It has no parameters, or they cannot be written down.
        pass
    return None


class NoRecording:
    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config):
        # The options of syrupy, pytest-snapshot and pytest-regressions.
        for name in ("update_snapshots", "snapshot_update", "force_regen", "regen_all"):
            if getattr(config.option, name, False):
                setattr(config.option, name, False)


class Recorder:
    def __init__(self, run):
        self.run = run
        self.open = {}
        self.files = {}
        self.rows = {}
        self.subtests = {}
        self.finished = 0
        self.uncollected = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        option = config.option
        self.would_interrupt = not option.continue_on_collection_errors
        option.continue_on_collection_errors = True
        option.maxfail = 0

    def file_of(self, report):
        return self.files.get(report.nodeid) or os.path.join(self.root, report.nodeid.split("::")[0])

    def pytest_itemcollected(self, item):
        self.files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)
        self.rows[item.nodeid] = row_of(item)

    def pytest_collectreport(self, report):
        if report.failed:
            self.uncollected = True
            self.run.error(self.file_of(report), message_of(report))

    def pytest_runtest_logreport(self, report):
        name, bracket, parameters = report.nodeid.partition("::")[2].partition("[")
        path = name.split("::")
        file = self.file_of(report)
        declared, line = report.location[:2]
        test = self.open.setdefault(
            report.nodeid,
            {
                "file": file,
                "path": path[:-1] + [path[-1] + bracket + parameters],
                "title": path[-1],
                "row": self.rows.get(report.nodeid),
                "line": line + 1 if line is not None and file.endswith(os.path.basename(declared)) else None,
                "status": "skipped",
            },
        )
        is_subtest = hasattr(report, "context")
        if is_subtest:
            index = self.subtests[report.nodeid] = self.subtests.get(report.nodeid, -1) + 1
            if report.failed:
                test.setdefault("failedSubtests", []).append(failed_subtest(index, lambda: repr(report.context)))
        if report.failed and test["status"] != "failed":
            test.update(status="failed", message=message_of(report)[:4000])
        elif report.when == "call" and report.passed and test["status"] != "failed" and not is_subtest:
            test["status"] = "skipped" if hasattr(report, "wasxfail") else "passed"
        if report.when == "teardown":
            self.finished += 1
            self.subtests.pop(report.nodeid, None)
            self.run.test(**self.open.pop(report.nodeid))

    def pytest_internalerror(self, excrepr):
        self.run.error(None, str(excrepr)[-500:])

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        for test in self.open.values():
            self.run.test(**test)
        stopped = session.exitstatus in (INTERRUPTED, INTERNAL_ERROR, USAGE_ERROR)
        if stopped or (self.finished < session.testscollected and not session.config.option.collectonly):
            self.run.partial()
        if self.uncollected and self.would_interrupt and not stopped:
            session.exitstatus = INTERRUPTED
