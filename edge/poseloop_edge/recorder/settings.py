"""The site file's [recorder] table."""

from typing import Annotated

from msgspec import Meta

from poseloop.parts import Table

# Inside the site's state folder.
FOLDER = "recordings"


class RecorderSettings(Table, frozen=True):
    on_fault: bool = True
    max_megabytes: Annotated[float, Meta(gt=0)] = 200.0
