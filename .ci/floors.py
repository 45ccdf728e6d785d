"""Print pip constraints that hold each direct dependency at the floor that pyproject.toml gives it."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    parts = re.fullmatch(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if parts is None:
        raise SystemExit(f"pyproject.toml: write {requirement!r} as name>=version, so that its floor can be tested")
    print(f"{parts[1]}=={parts[2]}")
