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


COMMANDS = {"audit": _audit}


def run_command(name: str, arguments: list[str]) -> int:
    parser = ArgumentParser(prog=f"adbench {name}")
    start = COMMANDS[name](parser)
    return start(parser.parse_intermixed_args(arguments))
