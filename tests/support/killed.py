"""python -m tests.support.killed STEP PACKAGE ARGUMENTS...: a command that dies, as in a power cut, at that step.

A step is each side of every rename, commit and request.
"""

import importlib
import itertools
import os
import sys
from contextlib import contextmanager

from edge.store.sqlite import Sqlite
from edge.sync.link import Link

KILLED = 137


def main(last, package, *arguments):
    steps = itertools.count(1)

    def step():
        if next(steps) == int(last):
            os._exit(KILLED)

    def around(function):
        def wrapped(*args, **kwargs):
            step()
            result = function(*args, **kwargs)
            step()
            return result

        return wrapped

    transaction = Sqlite.transaction

    @contextmanager
    def committing(self, write=True):
        changes = self.db.conn.total_changes
        with transaction(self, write):
            yield
            if changed := self.db.conn.total_changes > changes:
                step()
        if changed:
            step()

    os.replace, Link.request, Sqlite.transaction = around(os.replace), around(Link.request), committing
    importlib.import_module(f"{package}.commands.main").main(list(arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
