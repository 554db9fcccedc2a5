"""Print pip constraints that hold each dependency to the lowest release that we declare."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in *project["dependencies"], *project["optional-dependencies"]["demo"]:
    print(requirement.replace(">=", "=="))
