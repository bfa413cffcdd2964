"""Two rules of the design that the import contracts cannot see: where SQL lives, and who names flags and commands."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STORES = ("trainer/archive/", "edge/store/")
FACES = ("edge/commands/", "edge/terminal/", "trainer/commands/", "trainer/console/", "trainer/wording/")
SQL = re.compile(
    r"\b(SELECT|PRAGMA|VACUUM|INSERT (OR \w+ )?INTO|DELETE FROM|UPDATE \S+ SET|(CREATE|ALTER|DROP) (TABLE|INDEX))\b"
    r"|\b(WHERE|ORDER BY|GROUP BY|IS (NOT )?NULL)\b|\w = \?"
)
FLAG_OR_COMMAND = re.compile(r"(?<![\w-])--[a-z][a-z-]*+(?!=)|`softpedal\b|\bsoftpedal(-trainer)? [a-z]")


def texts(tree):
    """The string literals, but for docstrings and a `Run` remedy's action, which a face words."""
    skipped = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            skipped.add(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Run" and len(node.args) > 1:
            skipped.update(ast.walk(node.args[1]))
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in skipped)
    return [node for node in constants if isinstance(node.value, str)]


def lines_with_sql(source):
    tree = ast.parse(source)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    found = {node.lineno for node in calls if node.attr in ("db", "execute", "executemany", "executescript")}
    return sorted(found | {node.lineno for node in texts(tree) if SQL.search(node.value)})


def lines_naming_commands(source):
    """A flag that stands alone is an argument for another program, and no message."""
    messages = (node for node in texts(ast.parse(source)) if " " in node.value)
    return sorted({node.lineno for node in messages if FLAG_OR_COMMAND.search(node.value)})


def offences(find, allowed):
    names = [path.relative_to(ROOT).as_posix() for side in ("edge", "trainer") for path in (ROOT / side).rglob("*.py")]
    assert len(names) > 100
    checked = (name for name in sorted(names) if not name.startswith(allowed))
    return [f"{name}:{line}" for name in checked for line in find((ROOT / name).read_text(encoding="utf-8"))]


def test_sql_lives_only_in_the_archive_and_the_store():
    assert offences(lines_with_sql, STORES) == []


def test_no_flag_or_command_is_named_below_the_faces():
    assert offences(lines_naming_commands, FACES) == []


@pytest.mark.parametrize(
    ("source", "sql", "command"),
    [
        ('query = f"SELECT {column} FROM trips"', True, False),
        ('trips(vehicle, "id = ?", trip_id)', True, False),
        ('catalogue.db.table("trips").count', True, False),
        ('raise LogError(f"{path} is unclear. Give --date-order.")', False, True),
        ('note = "See `softpedal-trainer status`."', False, True),
        ('note = "Run: softpedal doctor"', False, True),
        ('Run("trainer", "status --json", "list the units")', False, False),
        ('subprocess.run(["systemctl", "--quiet"])', False, False),
        ('"""A docstring may say SELECT, or `softpedal run --obd`."""', False, False),
    ],
)
def test_what_counts_as_sql_and_as_naming_a_command(source, sql, command):
    assert (bool(lines_with_sql(source)), bool(lines_naming_commands(source))) == (sql, command)
