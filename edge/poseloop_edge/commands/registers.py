"""`poseloop registers`."""

import csv
import sys

from poseloop_edge.plc import listing


def registers(*, tags: bool = False) -> None:
    """Print the register map and its codes, as Markdown.

    Parameters
    ----------
    tags
        Print a tag list as CSV instead, one value a row, for a PLC or HMI tool.
    """
    if tags:
        csv.writer(sys.stdout, lineterminator="\n").writerows([listing.TAG_COLUMNS, *listing.tags()])
    else:
        sys.stdout.write(listing.manual())
