"""Commands as real processes, forked from one that has done the imports. Those cost more than most commands do."""

import atexit
import multiprocessing
import os
import resource
import runpy
import signal
import sys
from multiprocessing import forkserver

# The server has run no test, so unlike pytest's own process it has no threads that a fork could cut off.
forkserver.set_forkserver_preload([__name__, "tests.support.preloaded"])


class Forked:
    """As `python -m MODULE ARGUMENTS...`. `errors` is a file for its stderr, and no file grows past `file_bytes`."""

    def __init__(self, module, *arguments, errors=None, file_bytes=None):
        context = multiprocessing.get_context("forkserver")
        reader, writer = context.Pipe(duplex=False)
        argv = [module, *map(str, arguments)]
        self._process = context.Process(target=_run, args=(argv, dict(os.environ), writer, errors, file_bytes))
        with reader, writer:
            self._process.start()
            self.stdout = os.fdopen(os.dup(reader.fileno()))
        # Or a test that fails before it stops its process would keep pytest from ending.
        atexit.register(self.kill)

    def wait(self):
        self._process.join()
        self.stdout.close()
        atexit.unregister(self.kill)
        return self._process.exitcode

    def interrupt(self):
        """Presses Ctrl-C, and gives the exit code."""
        os.kill(self._process.pid, signal.SIGINT)
        return self.wait()

    def kill(self):
        self._process.kill()
        self.wait()


def exit_code(module, *arguments, **options):
    process = Forked(module, *arguments, **options)
    process.stdout.read()
    return process.wait()


def _run(argv, environment, stdout, errors, file_bytes):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(stdout.fileno(), 1)
    stdout.close()
    if errors:
        os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT), 2)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, closefd=False) for number in (1, 2))
    if file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    sys.argv = argv
    runpy.run_module(argv[0], run_name="__main__")
