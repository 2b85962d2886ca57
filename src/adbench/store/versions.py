"""Which adbench fitted a model."""

import hashlib
from functools import cache
from pathlib import Path

#: Raise it in a release that fits differently. Leaderboards keep such runs in separate rows.
FIT_VERSION = 3

_PACKAGE = Path(__file__).parents[1]
# Everything else counts, so that a new file is safe by default.
_AFTER_THE_FIT = {"audit", "cli", "compare", "explain", "report"}


@cache
def fitting_code() -> str:
    """A digest of the source that could change a fit. Nothing fitted by other code is reused."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix):
        if path.relative_to(_PACKAGE).parts[0] not in _AFTER_THE_FIT:
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()
