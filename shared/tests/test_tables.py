"""The table reader and the CSV writer."""

import io
import math

import numpy as np
import openpyxl
import pytest

from poseloop import Rig
from poseloop.errors import InputError
from poseloop.tables import TIME, TableReader, actuator_columns, pose_columns, write_rows
from support import DATA

RIG = Rig.load("ybt6-250")
Q, POSE = actuator_columns(RIG), pose_columns(RIG)
HEADER = "q1,q2,q3,q4,q5,q6\n"
ROW = "1001.5,1002.5,1003.5,1004.5,1005.5,-6.25\n"
VALUES = [1001.5, 1002.5, 1003.5, 1004.5, 1005.5, -6.25]

# Past the rows that are read with care, and past the first few pieces, so that both paths see each form.
MANY = 320


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr("poseloop.tables.text._PIECE_CHARACTERS", 2000)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def read(path, *layouts, **options):
    with TableReader(path, *(layouts or [Q]), **options) as table:
        return table.read(10_000)


@pytest.mark.parametrize("name", ["german-excel.csv", "metres.csv", "scope-export.txt"])
def test_files_from_the_field_read_as_the_clean_one(name):
    clean = np.loadtxt(DATA / "tables/legs-clean.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(read(DATA / f"tables/legs-{name}").values, clean, rtol=1e-15)


FORMS = {
    "semicolons and decimal commas": (HEADER.replace(",", ";"), ROW.replace(",", ";").replace(".", ",")),
    "thousands points": (HEADER.replace(",", ";"), "1.001,5;1.002,5;1 003,5;1'004,5;1005,5;-6,25\n"),
    "quoted decimal commas": (HEADER, '"1001,5","1002,5","1003,5","1004,5","1005,5","-6,25"\n'),
    "quoted thousands": (HEADER, '"1,001.5","1,002.5",1003.5,1004.5,1005.5,-6.25\n'),
    "aligned with blanks": ("# q1 [mm]  q2 q3 q4 q5 q6\n", "  " + ROW.replace(",", " \t ")),
    "unicode minus": (HEADER, ROW.replace("-", "\u2212")),
    "old Mac line ends": (HEADER.replace("\n", "\r"), ROW.replace("\n", "\r")),
    "title": ("\ufeffRun 7, 1, 2, 3\n# columns q1 q2 q3 q4 q5 q6\n\n" + HEADER.upper(), ROW),
    "empty rows and comments": (HEADER, ROW + ",,,,,\n\n# pause\n"),
    "other columns and order": (
        "at,Leg 6,q_1,q2,q3,q4,q5,note\n",
        '12:00,-6.25,1001.5,1002.5,1003.5,1004.5,1005.5,"a, b"\n',
    ),
    "a note of two lines": (HEADER.strip() + ",note\n", ROW.strip() + ',"one\ntwo"\n'),
    "a note left out": (HEADER.strip() + ",note\n", ROW),
    "units in the header": (
        "q1 (m),q2_cm,q3 [\u00b5m],q4/mm,q5 in mm,q6 mm\n",
        "1.0015,100.25,1003500,1004.5,1.0055e3,-6.25\n",
    ),
    "a row of units": (HEADER + "m,[cm],mm,mm,mm,mm\n", "1.0015,100.25,1003.5,1004.5,1005.5,-6.25\n"),
    "units in the title": ("Units: cm\n" + HEADER, "100.15,100.25,100.35,100.45,100.55,-.625\n"),
    "units in a sentence": ("Positions are in cm\n" + HEADER, "100.15,100.25,100.35,100.45,100.55,-.625\n"),
    "a title that names no unit": ("Unit 2 plugged in\nUnits in mm\n" + HEADER, ROW),
    "units in the cells": (HEADER, ROW.replace("1001.5", "1.0015 m")),
    "markdown": (
        "|q1|q2|q3|q4|q5|q6|\n" + "|---:" * 6 + "|\n",
        "| " + ROW.strip().replace(",", " | ") + " |\n",
    ),
    "joined logs": ("", HEADER + ROW),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_numbers(saved, form):
    top, row = FORMS[form]
    values = read(saved(top + (row * MANY).rstrip())).values
    np.testing.assert_allclose(values, [VALUES] * MANY, rtol=1e-15)


@pytest.mark.parametrize(
    "cell", ["", "n/a", "#N/A", "#DIV/0!", "nan", "inf", "1e999", "1.2.3", "1_0", "5 deg", "1e"]
)
def test_a_bad_cell_keeps_its_row(saved, cell):
    bad = ROW.replace("1001.5", cell)
    with TableReader(saved(HEADER + bad + ROW * 500 + bad + ROW), Q) as table:
        values, lines = table.read(1000)
    assert np.argwhere(np.isnan(values)).tolist() == [[0, 0], [501, 0]]
    assert lines.tolist() == list(range(2, 505))
    assert "line 2: q1 is" in table.first_problem


@pytest.mark.parametrize("slipped", ["1,001.5,2,3,4,5,6,20\n", "2,3,4,5,6,20\n", "stopped\n"])
def test_a_row_with_a_cell_too_many_or_too_few_is_never_shifted(saved, slipped):
    good = ROW.strip() + ",20\n"
    values = read(saved(HEADER.strip() + ",temperature\n" + (good + slipped) * 200)).values
    assert np.isnan(values[1::2]).all()
    assert values[::2].tolist() == [VALUES] * 200


@pytest.mark.parametrize("title", ["Date\t2024\t1\t2", "1;2;3;4", "# log 1 2 3"])
def test_numbers_in_a_title_do_not_choose_the_separator(saved, title):
    assert read(saved(f"{title}\n{HEADER}{ROW}")).values.tolist() == [VALUES]


def test_the_decimal_mark_may_first_appear_late(saved):
    values = read(saved("q1;q2;q3;q4;q5;q6\n" + "1;2;3;4;5;6\n" * 1000 + "1,5;2;3;4;5;6\n")).values
    assert values[-1, 0] == 1.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows below"),
        ("q1,q2,q3,q4,q5\n1,2,3,4,5\n", "line 1: no column q6"),
        ("a,b,c,d,e,f\n" + ROW, "line 1: no column q1"),
        ("0," + ROW, "no header"),
        ("q1,q2,q3,q4,q5,q6,Q2\n" + ROW, "columns 2 and 7 are both q2"),
        (HEADER.replace("q3", "q3 [counts]") + ROW, "q3 is in 'counts'"),
        (HEADER.replace("q3", "q3 (deg)") + ROW, "does not convert to mm"),
        (HEADER.replace("q1", "q1 (m)") + ROW, "q1 is in m, and q2 names no unit"),
        (HEADER + ROW.replace(".", ","), "decimal commas"),
        ("q1\tq2\tq3\tq4\tq5\tq6\n1,155\t2\t3\t4\t5\t6\n", "line 2: 1,155 may have three decimals"),
        ("q1;q2;q3;q4;q5;q6\n1.155;2;3;4;5;6\n", "line 2: 1.155 may have three decimals"),
        (HEADER + ROW + '"' + ROW * 3, 'line 3: a " is never closed'),
        (HEADER + ROW + HEADER.replace("q1", "q1 (m)") + ROW, "line 3: a different header"),
        (HEADER + ROW * 300 + "1" * 600_000, "line 302 is longer than the limit"),
        (HEADER + ROW * 10_001, "limit of 10,000 rows"),
    ],
    ids=lambda value: value[:25],
)
def test_what_is_unclear_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        read(saved(text), bare=True)


def test_utf16_is_refused_with_the_remedy(saved):
    with pytest.raises(InputError, match="save it as CSV UTF-8"):
        read(saved(HEADER + ROW, encoding="utf-16"))


def test_a_table_with_no_header_is_read_only_on_request(saved):
    assert read(saved(ROW * 600), bare=True).values.tolist() == [VALUES] * 600
    with pytest.raises(InputError, match="no header"):
        read(saved(ROW))


def test_the_header_picks_the_layout_and_optional_columns(saved):
    path = saved("t [ms],X,Y,Z,Rx (rad),Ry (deg),Rz (deg)\n4,1,2,3,0.5,5,6\n")
    with TableReader(path, [*Q, TIME], [*POSE, TIME]) as table:
        assert (table.layout, table.has("time")) == (1, True)
        assert table.read(1).values[0].tolist() == pytest.approx([1, 2, 3, math.degrees(0.5), 5, 6, 0.004])


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for line, row in enumerate(rows, 3):
            for column, cell in enumerate(row, 2):
                sheet.cell(line, column, cell)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    header = HEADER.strip().split(",")
    table = [["Run 1"], header, VALUES, ["#N/A"] * 6, ["1001,5", *VALUES[1:]]]
    values, lines = read(workbook(tmp_path / "one.xlsx", notes=[["by hand"]], log=table))
    np.testing.assert_array_equal(values, [VALUES, [np.nan] * 6, VALUES])
    assert lines.tolist() == [5, 6, 7]

    two = workbook(tmp_path / "two.xlsx", cold=table, warm=[header, [1] * 6])
    with pytest.raises(InputError, match=r"two\.xlsx#cold or .*two\.xlsx#warm"):
        read(two)
    assert read(f"{two}#warm").values.tolist() == [[1] * 6]


def test_a_broken_or_huge_workbook_is_refused(saved, tmp_path):
    with pytest.raises(InputError, match="not a readable workbook"):
        read(saved(HEADER + ROW, "renamed.xlsx"))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "stray.xlsx")
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path / "stray.xlsx")


def test_numbers_survive_writing_and_reading_to_the_last_bit(saved):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(5000, 6)) * 10.0 ** rng.integers(-25, 25, (5000, 6))
    values[::3] = values[::3].round(6)
    values[-1] = [5e-324, 1.7976931348623157e308, 2.0**53 + 2, -0.0, 1e22, 1e23]
    stream = io.BytesIO()
    write_rows(stream, values)
    text = stream.getvalue().decode()
    assert [[float(cell) for cell in line.split(",")] for line in text.splitlines()] == values.tolist()
    assert read(saved(HEADER + text)).values.tobytes() == values.tobytes()


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_damaged_row_reads_the_same_on_the_fast_path_as_on_the_careful_one(saved, separator):
    rng = np.random.default_rng(2)
    header, good = (text.replace(",", separator) for text in ("n," + HEADER, "7," + ROW))
    damage = [*"0123456789.,;+-eE \t#/x", '""', "", "\0"]
    for _ in range(4):
        rows = []
        for _ in range(150):
            letters = list(good.strip())
            for at in rng.integers(len(letters), size=2):
                letters[at] = rng.choice(damage)
            rows.append("".join(letters) + "\n" + good * (len(rows) % 5 == 0))
        careful = read(saved(header + good + "".join(rows))).values[1:]
        fast = read(saved(header + good * 250 + "".join(rows))).values[250:]
        np.testing.assert_array_equal(fast, careful)
