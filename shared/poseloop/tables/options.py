"""What the user says of a table, with `--columns` and `--units`."""

import re
from dataclasses import dataclass

from poseloop.errors import InputError
from poseloop.tables import units
from poseloop.tables.cells import tidy
from poseloop.tables.columns import Label, Layout


@dataclass(frozen=True)
class TableOptions:
    """
    Parameters
    ----------
    columns
        Where the columns are, by heading or by number from 1, as in x=Surge,y=3. Or a name for every
        column in order, as in time,x,y,z,qx,qy,qz,qw.
    units
        What the numbers are in: one unit of each kind, as in m,rad, or by column, as in z=um. A count's
        size is a unit too, as in 0.5um.
    """

    columns: str | None = None
    units: str | None = None

    @property
    def names_in_order(self) -> list[str]:
        return self.columns.split(",") if self.columns and "=" not in self.columns else []

    @property
    def headings(self) -> dict[str, str]:
        """The heading or number given for each name. A heading may hold commas."""
        if not self.columns or self.names_in_order:
            return {}
        pairs = [entry.partition("=")[::2] for entry in re.split(r",(?=[^,=]*=)", self.columns)]
        found = {tidy(name): heading.strip() for name, heading in pairs}
        if len(found) < len(pairs):
            raise InputError(f"--columns {self.columns}: a name is given twice")
        if "?" in found.values():
            raise InputError(f"--columns {self.columns}: in place of each ?, put a heading or a number")
        return found

    @property
    def unit_entries(self) -> list[tuple[str, str]]:
        """Each unit given, after its column's name, which is "" for a unit of every column of its kind."""
        entries = [tidy(entry).rpartition("=")[::2] for entry in self.units.split(",")] if self.units else []
        for _, unit in entries:
            if not units.alternatives(unit.strip()):
                known = "; ".join(map(units.alternatives, ["mm", "deg", "s"]))
                raise InputError(f"--units: {unit!r} is none of {known}, nor a multiple such as 0.5um")
        return [(name.strip(), unit.strip()) for name, unit in entries]

    def units_of(self, layout: Layout, by_kind: bool = True) -> list[str]:
        """The unit given for each column, by its name or else by its kind; "" where none is."""
        named: list[set[str]] = [set() for _ in layout]
        kinds: list[set[str]] = [set() for _ in layout]
        for name, unit in self.unit_entries:
            places = [at for at, column in enumerate(layout) if units.factor(unit, column.unit)]
            places = [at for at in places if (layout[at].is_called(Label.of(name).name) if name else by_kind)]
            if name and not places:
                raise InputError(f"--units {name}={unit}: there is no such column that can be in {unit}")
            for at in places:
                (named if name else kinds)[at].add(unit)
        given = [sorted(own or general) for own, general in zip(named, kinds, strict=True)]
        if len(both := max(given, key=len)) > 1:
            raise InputError(f"--units has both {both[0]} and {both[1]}; name the columns, as in x={both[0]}")
        return ["".join(each) for each in given]

    def parted(self, *names: str) -> tuple["TableOptions", "TableOptions"]:
        """For a command with two tables: all but the entries for these columns, and then those entries."""
        columns = [f"{name}={heading}" for name, heading in self.headings.items()] or self.names_in_order
        given = [f"{name}={unit}".lstrip("=") for name, unit in self.unit_entries]
        starts = tuple(f"{name}=" for name in names)

        def part(own: bool) -> TableOptions:
            kept = ([entry for entry in each if entry.startswith(starts) == own] for each in (columns, given))
            return TableOptions(*map(",".join, kept))

        return part(False), part(True)


UNSTATED = TableOptions()
