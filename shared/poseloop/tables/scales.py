"""Settles each column's unit. Whatever may bear on it is applied, or refused with its line."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from poseloop.arrays import Floats
from poseloop.errors import InputError
from poseloop.tables import units
from poseloop.tables.columns import Layout
from poseloop.tables.notes import SCALED, UNKNOWN, UNREAD, Statement
from poseloop.tables.options import TableOptions

# An inch is so many millimetres. Radians, feet and metres are further off still.
_NEXT_UNIT = 25.4
# Measurements and plans may go somewhat past the travel. Milliradians and micrometres go far past it.
_OVERREACH = 2


class Scales:
    """`factors` take each column to its wanted unit.

    A column is in the unit that `options` gives it, else in its `own`, from the header on `line`, else in
    one that the notes above the values have `said` plainly, else in the wanted one. With `by_name`, the remedy
    names each column.
    """

    def __init__(
        self,
        source: str,
        line: int,
        layout: Layout,
        own: Sequence[str],
        said: Sequence[Statement],
        options: TableOptions,
        by_name: bool = False,
    ) -> None:
        self._source, self._layout, self._own = source, layout, own
        self._by_name = by_name or any(own)
        self._given = options.units_of(layout)
        titled = [
            next((each.unit for each in said if each.plain and units.factor(each.unit, column.unit)), "")
            for column in layout
        ]
        self._units = [next(filter(None, each), "") for each in zip(self._given, own, titled, strict=True)]
        self.factors = [
            units.factor(unit, column.unit) or 1.0 for column, unit in zip(layout, self._units, strict=True)
        ]
        columns = zip(titled, self.factors, self._given, own, strict=True)
        self.from_title = list({unit: 0 for unit, factor, *told in columns if factor != 1 and not any(told)})
        for at, named in enumerate(options.units_of(layout, by_kind=False)):
            if layout[at].unit and own[at] and not named:
                self._require_clear_heading(line, at)
        self.require_agreement(said, later=False)

        unread = (each for each in said if each.unit == UNREAD)
        self._unread = min(unread, key=lambda each: each.is_title, default=None)
        self._assumed: dict[tuple[str, bool], list[int]] = {}
        for at, column in enumerate(layout):
            if self._unread and column.limits and not self._units[at]:
                self._assumed.setdefault(column.kind, []).append(at)

    def require_fit(self, values: Floats) -> None:
        """Under a note that was not read, numbers with no unit must suit the rig in its own and no larger one.

        The first rows that are not all 0 settle it. Moves about 0 are often small, so a mere title casts no
        doubt on those.
        """
        for kind, places in list(self._assumed.items()):
            sizes = np.abs(np.nan_to_num(values[:, places])).max(axis=1)
            if self._unread and sizes.any():
                size = np.median(sizes[sizes > 0])
                ends = np.array([limits() for at in places if (limits := self._layout[at].limits)])
                reach, is_usual = np.abs(ends).max(), self._unread.is_title and ends.min() <= 0 <= ends.max()
                if not (is_usual or reach / _NEXT_UNIT < size <= _OVERREACH * reach):
                    names = ", ".join(dict.fromkeys(self._layout[at].name for at in places))
                    self._refuse(
                        self._unread.line,
                        f"{self._unread.text[:60]!r} is not understood, and for this rig the numbers of "
                        f"{names} are {'large' if size > reach else 'small'} enough to be "
                        f"in another unit than {kind[0]}",
                    )
                del self._assumed[kind]

    def require_agreement(self, said: Sequence[Statement], later: bool = True) -> None:
        """Refuse a note that speaks of another unit. A `later` one may also end what the header stated."""
        for each in said:
            for at, column in enumerate(self._layout):
                if factor := units.factor(each.unit, column.unit):
                    differs = factor != self.factors[at] and (not self._own[at] or (later and each.plain))
                else:
                    unclear = each.unit in (UNKNOWN, *units.UNSIZED) and not self._units[at]
                    differs = column.unit not in ("", "s") and (unclear or each.unit == SCALED)
                if differs and not self._given[at]:
                    self._refuse(each.line, f"{each.text[:60]!r} may bear on the unit of {column.name}")

    def _require_clear_heading(self, line: int, at: int) -> None:
        column, own, given = self._layout[at], self._own[at], self._given[at]
        factor = units.factor(own, column.unit)
        if not factor and not given:
            advice = " (save the file as UTF-8)" * ("\ufffd" in own)
            self._refuse(
                line, f"{column.name} is in {own!r}{advice}, which does not convert to {column.unit}"
            )
        if factor and factor != self.factors[at]:
            self._refuse(line, f"{column.name} is in {own}, and --units says {given}")
        # In "x (m), y, z" the unit may be meant for all three.
        for other, mine, told, its in zip(self._layout, self._own, self._given, self.factors, strict=True):
            alike = other.kind == column.kind and not (other.optional or column.optional)
            if alike and not (mine or told) and its != self.factors[at]:
                self._refuse(line, f"{column.name} is in {own}, and {other.name} names no unit")

    def _refuse(self, line: int, problem: str) -> NoReturn:
        asked = [column for column in self._layout if column.unit]
        kinds = dict.fromkeys(column.unit for column in asked)
        entries = {f"{column.name}=?": 0 for column in asked} if self._by_name else ["?"] * len(kinds)
        raise InputError(
            f"{self._source}: line {line}: {problem}; say what the numbers are in, such as "
            f"{','.join(kinds)}, with --units {','.join(entries)}"
        )
