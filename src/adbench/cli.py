"""The adbench command."""

import sys
from importlib.metadata import version

from adbench.errors import AdbenchError
from adbench.usage import usage


def main() -> None:
    arguments = sys.argv[1:]
    if {"-h", "--help"} & set(arguments):
        print(usage(), end="")
        return
    if arguments == ["--version"]:
        print(f"adbench {version('adbench')}")
        return
    from adbench.launch import launch

    try:
        launch(arguments)
    except AdbenchError as error:
        print(f"adbench: {' '.join(str(error).split())}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        print(
            "adbench: stopped. The same command goes on from the last finished fold.",
            file=sys.stderr,
        )
        sys.exit(130)
