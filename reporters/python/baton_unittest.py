"""Records what unittest's text runner, and any runner built on it, is told about each test."""

import os
import sys

# The name of each method of a result, and the status that it gives.
OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install(unittest):
    run_suite = unittest.TextTestRunner.run
    create_tests = unittest.TestProgram.createTests

    def run(runner, suite):
        from baton_record import Run

        record = Run.start("unittest")
        if not record:
            return run_suite(runner, suite)
        make_result = runner._makeResult
        runner._makeResult = lambda: listen(make_result(), record, unittest)
        runner.failfast = False
        result = run_suite(runner, suite)
        del runner._makeResult
        if result.shouldStop:
            record.partial()
        record.end()
        return result

    def createTests(program, *args, **kwargs):
        try:
            return create_tests(program, *args, **kwargs)
        except Exception as error:
            from baton_record import Run

            record = Run.start("unittest")
            if record:
                record.error(module_file(getattr(program, "testNames", None) or [""]), describe(error))
                record.partial()
                record.end()
            raise

    unittest.TextTestRunner.run = run
    unittest.TestProgram.createTests = createTests


def describe(error):
    return "%s: %s" % (type(error).__name__, error)


def module_file(names):
    """The file of the module that a dotted name starts with."""
    for name in names:
        parts = name.split(".")
        while parts:
            for folder in sys.path:
                file = os.path.abspath(os.path.join(folder, *parts) + ".py")
                if os.path.isfile(file):
                    return file
            parts.pop()
    return None


def listen(result, record, unittest):
    from baton_record import failed_subtest

    running = {}
    subtests = {}

    def note(test, status, detail=None):
        test = getattr(test, "test_case", test)
        message = describe(detail[1])[:4000] if isinstance(detail, tuple) else None
        if id(test) in running and type(test).__name__ != "_FailedTest":
            if running[id(test)].get("status") != "failed":
                running[id(test)].update(status=status, message=message)
        elif status != "failed":
            if isinstance(test, unittest.TestCase):
                record.test(status=status, **identify(test))
        elif isinstance(test, unittest.TestCase):
            text = str(detail[1]).strip()
            # The loader names only the last part of a module that it was asked for by name; its traceback has the file.
            files = [line.split('"')[1] for line in text.splitlines() if line.startswith('  File "')]
            named = [file for file in files if os.path.basename(file) == test._testMethodName + ".py"]
            record.error(named[0] if named else module_file([test._testMethodName]), text.splitlines()[-1])
        else:
            # A failed setUpClass or setUpModule, described as "setUpClass (module.Class)".
            record.error(module_file([str(test).partition("(")[2].rstrip(")")]), "%s: %s" % (test, message))
            record.partial()

    def note_subtest(test, subtest, err):
        index = subtests[id(test)] = subtests.get(id(test), -1) + 1
        if err:
            note(test, "failed", err)
            running.get(id(test), {}).setdefault("failedSubtests", []).append(failed_subtest(index, subtest.id))

    def stop(test):
        subtests.pop(id(test), None)
        outcome = running.pop(id(test), None)
        if outcome and "status" in outcome and type(test).__name__ != "ModuleSkipped":
            record.test(**outcome, **identify(test))

    def before(name, listener):
        original = getattr(result, name)

        def method(*args, **kwargs):
            listener(*args, **kwargs)
            return original(*args, **kwargs)

        setattr(result, name, method)

    before("startTest", lambda test: running.update({id(test): {}}))
    before("stopTest", stop)
    before("addSubTest", note_subtest)
    for name, status in OUTCOMES.items():
        before(name, lambda test, err=None, status=status, **reason: note(test, status, err))
    return result


def identify(test):
    kind = type(test)
    method = getattr(test, "_testMethodName", "runTest")
    if kind.__module__ in ("doctest", "unittest.case"):
        return {"path": [test.id()]}
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    code = getattr(getattr(kind, method, None), "__code__", None)
    return {
        "file": file and os.path.abspath(file),
        "path": [kind.__name__, method],
        "line": code.co_firstlineno if code and code.co_filename == file else None,
    }
