"""Imports point down the table in docs/architecture.md, which names every part."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/adbench"


def test_imports_point_down_the_architecture_table():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    rank = {name: place for place, name in enumerate(re.findall(r"`(\w+)/?`", " ".join(rows)))}
    upwards = []
    for path in PACKAGE.rglob("[!_]*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        imported = set(
            re.findall(r"^\s*from adbench\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
        )
        assert part in rank
        upwards += [(part, other) for other in imported if rank[other] < rank[part]]
    assert upwards == []
