"""The options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

SiteFile = Annotated[Path, Parameter(help="The site file.")]
Speed = Annotated[float, Parameter(help="A fraction of the speed limits, up to 1.")]


@Parameter(name="*")
@dataclass(frozen=True)
class Speeds:
    speed: Speed = 1.0
    linear_speed: Annotated[
        float | None, Parameter(help="The pivot's highest speed, in lengths a second.")
    ] = None
    turn_speed: Annotated[float | None, Parameter(help="The angles' highest speed, in degrees a second.")] = (
        None
    )


FULL_SPEED = Speeds()
