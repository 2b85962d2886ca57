"""The commands that train nothing. Each imports what it needs only once it is called."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _audit(parser: ArgumentParser) -> Callable[[Namespace], int]:
    parser.description = "Who is in a data set, and does its split leak? Exits with 1 if it does."
    parser.add_argument("path", type=_path, help="a folder, zip or table")
    parser.add_argument(
        "settings",
        nargs="*",
        metavar="KEY=VALUE",
        help="as for a run, such as data=folder data.subject_pattern=REGEX",
    )
    parser.add_argument("--out", type=_path, metavar="DIR", help="by default results/audit-NAME")

    def start(given: Namespace) -> int:
        from adbench.audit.command import audit_path

        out = given.out or Path("results", f"audit-{given.path.resolve().stem}")
        return int(audit_path(given.path, out, given.settings).leaks)

    return start


def _compare(parser: ArgumentParser) -> Callable[[Namespace], int]:
    parser.description = "A leaderboard of all runs under these folders."
    parser.add_argument("folders", type=_path, nargs="+", metavar="DIR")
    parser.add_argument("--out", type=_path, metavar="DIR", help="by default the first folder")

    def start(given: Namespace) -> int:
        from adbench.compare.leaderboard import write_leaderboard
        from adbench.compare.records import find_runs

        print(write_leaderboard(list(find_runs(given.folders)), given.out or given.folders[0]))
        return 0

    return start


COMMANDS = {"audit": _audit, "compare": _compare}


def run_command(name: str, arguments: list[str]) -> int:
    parser = ArgumentParser(prog=f"adbench {name}")
    start = COMMANDS[name](parser)
    return start(parser.parse_intermixed_args(arguments))
