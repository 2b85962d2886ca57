"""The adbench command."""

import signal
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

    # Left to Lightning, a terminated run would exit with 0 and an interrupted one with 1.
    previous = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        launch(arguments)
    except AdbenchError as error:
        sys.exit(error.show())
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _stop(number: int, frame: object) -> None:
    print(
        "\nadbench: stopped. The same command goes on from the last finished fold.", file=sys.stderr
    )
    sys.exit(128 + number)
