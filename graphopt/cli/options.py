"""Options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[Path, Argument(metavar="DATA", help="A table, or a data folder.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder that training wrote.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="The same seed gives the same result.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="Settings, as YAML.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeat for more.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an output that exists.")]
Address = Annotated[
    str | None, Option(help="A Ray cluster to join. Without it, a private local Ray starts.")
]
Runners = Annotated[
    int | None, Option(min=0, help="Remote env runners. With 0, this process samples.")
]
