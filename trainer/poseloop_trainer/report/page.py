"""One HTML page that needs no other file and no network. All text given to it stays text."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from html import escape
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import ArrayLike

from poseloop import Rig, __version__
from poseloop.errors import InputError
from poseloop.files import StrPath, write_atomic
from poseloop_trainer.report import charts, workspace

_HERE = Path(__file__).parent
_TONES = {"GOOD": "good", "PASSES": "good", "PARTIAL": "partial", "NOT PROVED": "partial"}
_HALF_WIDTH_COLUMNS = 5
_SHORT_ROWS = 20
_VIEW = (
    '<section><h2>The rig at <select aria-label="pose"></select> <span class="hint">(drag to turn)</span></h2>'
    '<canvas width="1100" height="760" data-views="{views}"></canvas></section>'
)


class HtmlReport:
    """Starts with its verdict, first section and the rig in 3D, and ends with the workspace and long tables."""

    def __init__(
        self, title: str, rig: Rig | None = None, poses: Mapping[str, ArrayLike] | None = None
    ) -> None:
        """`poses` are named poses that the 3D view offers beside home, such as those at fault."""
        self._title = f"{title}: {rig.name}" if rig else title
        self._rig, self._poses = rig, poses or {}
        self._verdict = ""
        self._sections: list[str] = []
        self._long_tables: list[str] = []

    def verdict(self, word: str, text: str) -> None:
        """Any word but those of _TONES is shown as a refusal."""
        tone = _TONES.get(word, "bad")
        self._verdict = f'<p id="verdict" class="{tone}"><b>{escape(word)}</b> {escape(text)}</p>'

    def facts(self, title: str, facts: Mapping[str, object]) -> None:
        rows = (f"<tr><th>{escape(label)}</th>{_cells('td', [text])}</tr>" for label, text in facts.items())
        self._add(title, f'<table class="facts">{"".join(rows)}</table>')

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        lines = [f"<tr>{_cells('td', row)}</tr>" for row in rows]
        table = f"<table><thead><tr>{_cells('th', header)}</tr></thead>{''.join(lines)}</table>"
        styles = {"long": len(lines) > _SHORT_ROWS, "wide": len(header) > _HALF_WIDTH_COLUMNS}
        self._add(title, table, " ".join(filter(styles.get, styles)))

    def chart(self, title: str, svg: bytes, style: str = "") -> None:
        source = base64.b64encode(svg).decode()
        self._add(title, f'<img alt="{escape(title)}" src="data:image/svg+xml;base64,{source}">', style)

    def save(self, path: StrPath) -> None:
        """Once, at the end."""
        script = (_HERE / "view.js").read_text()
        if self._rig:
            self._describe(self._rig)
        page = Template((_HERE / "page.html").read_text()).substitute(
            title=escape(self._title),
            version=__version__,
            date=datetime.now().astimezone().isoformat(" ", "seconds"),
            verdict=self._verdict,
            sections="\n".join(self._sections + self._long_tables),
            script=f"<script>{script}</script>" if self._rig else "",
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        write_atomic(path, page.encode(errors="replace"))

    def _describe(self, rig: Rig) -> None:
        views = [(name, _lines(rig, pose)) for name, pose in {"home": rig.home, **self._poses}.items()]
        self._sections.insert(1, _VIEW.format(views=escape(json.dumps(views))))
        rows = zip(rig.pose_headings, rig.home, *rig.bounds.T, strict=True)
        title = f"Travel of this {rig.kind}, turning by {rig.rotation}"
        self.table(title, ["axis", "home", "from", "to"], rows)
        try:
            conditions = workspace.sampled_conditions(rig)
        except InputError as empty:  # a report on a refused rig must still be written
            return self.facts("Workspace", {"Not drawn": empty})
        wide = bool(conditions.max() > 10 * conditions.min())
        spread = charts.histogram({"": conditions}, "condition number", log=wide)
        self.chart("Conditioning over the workspace", spread)
        self.chart("Workspace slices through home (grey is out of stroke)", workspace.slices(rig), "wide")

    def _add(self, title: str, body: str, style: str = "") -> None:
        sections = self._long_tables if "long" in style else self._sections
        sections.append(f'<section class="{style}"><h2>{escape(title)}</h2>{body}</section>')


def _lines(rig: Rig, given: ArrayLike) -> dict[str, object]:
    pose = np.asarray(given, dtype=np.float64)
    q = rig.mechanism.values(rig.mechanism.roomiest_states(pose))
    q = np.where(np.isnan(q), rig.strokes.mean(axis=1), q)
    return {key: lines.tolist() for key, lines in rig.mechanism.sketch(pose, q)._asdict().items()}


def _cells(tag: str, values: Iterable[object]) -> str:
    texts = (f"{value:.6g}" if isinstance(value, float) else str(value) for value in values)
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
