"""What a table's columns are and what units they are in: applied, or refused with a remedy that works.

The files follow the forms that these programs write, with numbers of our own.
"""

import re
import shlex

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from poseloop import Rig
from poseloop.errors import InputError
from poseloop.tables import TIME, TableOptions, TableReader, actuator_columns, axis_columns, pose_columns
from support import DATA

RIG = Rig.load("ybt6-250")
POSE = [*pose_columns(RIG), TIME]
POSES = np.array([[10, -5, 20, 2, -3, 4], [12, -6, 24, 2.5, -3.5, 5]])
MM, DEG = POSES[:, :3], POSES[:, 3:]
M, RAD = MM / 1000, np.radians(DEG)
TURNS = Rotation.from_euler("xyz", DEG, degrees=True)
XYZW = TURNS.as_quat()
WXYZ, COUNT = np.roll(XYZW, 1, axis=1), np.array([[0], [10]])
HEADER = "x,y,z,roll,pitch,yaw\n"


def rows(*parts, between=","):
    return "".join(between.join(f"{value:.12g}" for value in row) + "\n" for row in np.hstack(parts))


def scope(values, **settings):
    """As TwinCAT's scope exports: a pair of cells for each channel."""
    lines = {"Name": HEADER.strip().split(","), "SymbolComment": [""] * 6, "Data-Type": ["REAL64"] * 6}
    lines |= {
        "SampleTime[ms]": [10] * 6,
        "IndexOffset": [328147] * 6,
        "Offset": [0] * 6,
        "ScaleFactor": [1] * 6,
    }
    top = (
        "Name\tbench\nFile\tC:\\run.csv\nStarttime of export\t133964386997165000\tMonday\t10:00:00.000\n\n\n"
    )
    for key, cells in (lines | settings).items():
        top += "\t".join(f"{key}\t{cell}" for cell in cells) + "\n"
    return top + "\n" + rows(*(np.c_[COUNT, column] for column in values.T), between="\t") + "EOF\n"


def motive(rotation, kind, markers=0):
    count = rotation.shape[1]
    return (
        f"Format Version,1.23,Take Name,a,Capture Frame Rate,120.000000,Total Frames in Take,2,Rotation Type,{kind},"
        "Length Units,Meters,Coordinate Space,Global\n\n"
        f",Type{',Rigid Body' * (count + 3)}{',Marker' * 3 * markers}\n,ID{',1' * (count + 3 + 3 * markers)}\n"
        f",{',Rotation' * count}{',Position' * 3 * (1 + markers)}\n"
        f"Frame,Time (Seconds),{','.join('XYZW'[:count])}{',X,Y,Z' * (1 + markers)}\n"
    ) + rows(COUNT, COUNT, rotation, M, *[2 * M] * markers)


def labview(units):
    lines = {"Samples": ["2"] * 6, "Y_Unit_Label": units, "X_Dimension": ["Time"] * 6, "Delta_X": ["10"] * 6}
    channels = "".join("\t".join([key, *cells]) + "\t\n" for key, cells in lines.items())
    end = "***End_of_Header***\t\n"
    return f"LabVIEW Measurement\t\n{end}{channels}{end}X_Value\tx\ty\tz\troll\tpitch\tyaw\tComment\n"


def recorder(names):
    return (
        "# TYPE = 1 \n# DIM = 6 \n"
        + "".join(f"# NAME{n} = {x} \n" for n, x in enumerate(names))
        + "# END_HEADER\n"
    )


@pytest.fixture
def read(tmp_path):
    def values(text, layout=POSE, **options):
        (tmp_path / "table.csv").write_text(text)
        with TableReader(tmp_path / "table.csv", layout, bare=True, options=TableOptions(**options)) as table:
            return table.read(2000).values[:, :6]

    return values


@pytest.mark.parametrize(
    "name", ["quaternion", "scope-unit-row", "gon", "title-inches", "scope-settings", "uvw", "comment-header"]
)
def test_files_that_release_0_1_misread(read, name):
    np.testing.assert_allclose(read((DATA / f"tables/poses-{name}.csv").read_text()), POSES, atol=2e-4)


VICON = "Objects\n100\n,,Global Angle a:a,,,,,\nFrame,Sub Frame,RX,RY,RZ,{}TX,TY,TZ\n,,{},mm,mm,mm\n"
READ = {
    "sea names": "Surge,Sway,Heave,Roll,Pitch,Yaw\n" + rows(POSES),
    "translations and rotations": "Tx;Ty;Tz;Rx;Ry;Rz\n" + rows(POSES, between=";"),
    "scalar first": "x,y,z,qw,qx,qy,qz\n" + rows(MM, WXYZ),
    "scalar last, negated": "qx,qy,qz,qw,x,y,z\n" + rows(-XYZW, MM),
    "numbered quaternion": "x,y,z,q0,q1,q2,q3\n" + rows(MM, WXYZ),
    "a bare w": "x,y,z,rx,ry,rz,w\n" + rows(MM, XYZW),
    "angles beside a quaternion": "qx,qy,qz,qw," + HEADER + rows(0 * XYZW, POSES),
    "velocities beside a quaternion": "x,y,z,u,v,w,qw,qx,qy,qz\n" + rows(MM, M, WXYZ),
    "a quaternion as i j k": "x,y,z,qi,qj,qk,qr\n" + rows(MM, XYZW),
    "NDI": "Frame#,Q0,Qx,Qy,Qz,Tx,Ty,Tz,Error\n" + rows(COUNT, WXYZ, MM, COUNT),
    "LabVIEW": labview(["m"] * 3 + ["rad"] * 3) + rows(COUNT, M, RAD, between="\t"),
    "units as JSON": '# {"length_unit": "m", "angle_unit": "rad"}\n' + HEADER + rows(M, RAD),
    "a telescope's mirrors, and a path": "M2 hexapod, full scale 100\nC:\\m\\run.csv\n"
    + HEADER
    + rows(POSES),
    "Yokogawa": f"TraceName,{HEADER}BlockSize{',2' * 6}\nVUnit,m,m,m,rad,rad,rad\nHResolution{',0.1' * 6}\n"
    f"HUnit{',s' * 6}\n" + "".join(f",{row}" for row in rows(M, RAD).splitlines(True)),
    "EuRoC": "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], "
    "v_RS_R_x [m s^-1]\n" + rows(COUNT, M, WXYZ, COUNT),
    "Motive": motive(XYZW, "Quaternion"),
    "Vicon": VICON.format("RW,", ",,,") + rows(COUNT, COUNT, XYZW, MM),
    "TwinCAT": scope(POSES, Unit=["(None)"] * 6),
    "TwinCAT with units": scope(np.c_[M, RAD], Unit=["m"] * 3 + ["rad"] * 3),
    "TwinCAT with one time": re.sub(
        r"(?m)^([^\t\n]+)(.*)",
        lambda row: row[1] + row[2].replace(f"\t{row[1]}\t", "\t"),
        scope(POSES, Unit=["mm (Length)"] * 3 + ["(None)"] * 3),
    ),
    "names in comments": recorder("ZYXUVW") + rows(MM[:, ::-1], DEG, between=" "),
    "a comment that lists the columns": "# columns: z y x u v w\n" + rows(MM[:, ::-1], DEG, between="\t"),
    "settings under the header": HEADER + "Sample rate,100\nUnits: m and rad\n\n" + rows(M, RAD),
    "a setting for each column": "time,"
    + HEADER
    + "Min,1,2,3,4,5,6\nGain,1,1,1,1,1,1\n"
    + rows(COUNT, POSES),
    "a scope's unknown settings": f"Zeit,{HEADER}Typ{',REAL' * 6}\nPort{',8' * 6}\n" + rows(COUNT, POSES),
    "a setting with no name": "time," + HEADER + ",1,1,1,2,2,2\n\n" + rows(COUNT, POSES),
    "TwinCAT with numbers alone": re.sub(r"(?m)^(Data-Type|SymbolComment).*\n", "", scope(POSES)),
    "TwinCAT with a label that is no word": scope(POSES).replace("\nData-Type", "\n<Data-Type>"),
    "numbers above the header": "100\n1,2,3,4,5,6\n" + HEADER + rows(POSES),
    "a numbered unit": "unit," + HEADER + rows(COUNT + 1, POSES),
    "a word that is no unit": "Gain 10\nRad-hard stage\nMessung Prüfstand 2\n" + HEADER + rows(POSES),
    "headings that make a title moot": "Wymiary w calach\nx_m,y_m,z_m,u_rad,v_rad,w_rad\n" + rows(M, RAD),
    "nothing but quantities and units": "Length: m\nAngles: rad\n" + HEADER + rows(M, RAD),
    "a header between commas, above blanks": "# z, y, x, u, v, w\n" + rows(MM[:, ::-1], DEG, between=" "),
    "names, one of them a number": "Name," + HEADER + "home," + rows(POSES[:1]) + "2," + rows(POSES[1:]),
    "labels like settings": "pose," + HEADER + "offset 1," + rows(POSES[:1]) + "gain 2," + rows(POSES[1:]),
    "labels": "pose," + HEADER + "home," + rows(POSES[:1]) + "2," + rows(POSES[1:]),
    "units in a comment under the header": HEADER + "# angles in radians\n" + rows(MM, RAD),
    "units beside others": HEADER.strip() + ",v\nm,m,m,rad,rad,rad,m/s2\n" + rows(M, RAD, COUNT),
    "two units in a title": "Poses (m, rad)\n" + HEADER + rows(M, RAD),
    "inches and degrees": "Units: in, deg\n" + HEADER + rows(MM / 25.4, DEG),
    "units by quantity": "units: position=m, rotation=mrad\n" + HEADER + rows(M, RAD * 1000),
    "joined logs with units": (HEADER + "m,m,m,rad,rad,rad\n").join(["", *rows(M, RAD).splitlines(True)]),
    "notes that bear on nothing": "Hexapod M-850, by M. Smith\nStroke: 0.25 m\nHeight (m),2\nSpeed in m/s\n"
    "Torque unit: Nm\nPositions in world frame\nSample time (ms)\nScale: 1.0\n" + HEADER + rows(POSES),
    "no header, under a comment": "# logged on Monday\n" + rows(POSES),
    "no header, blanks and decimal commas": rows(POSES + 1e-9, between=" ").replace(".", ","),
}


@pytest.mark.parametrize("form", READ)
def test_what_a_table_says_is_applied(read, form):
    np.testing.assert_allclose(read(READ[form]), POSES, atol=1e-8)


ROS = ",".join(
    ["%time", *(f"field.pose.position.{x}" for x in "xyz"), *(f"field.pose.orientation.{x}" for x in "xyzw")]
)
IN_ORDER = dict(zip(HEADER.strip().split(","), range(1, 7), strict=True))
AFTER_ONE = {name: at + 1 for name, at in IN_ORDER.items()}
INCHES, SI = {"mm": "in"}, {"mm": "m", "deg": "rad"}
# The line that is refused, the table, and what its user knows: the columns' numbers and the units.
REFUSED = {
    "other names": (1, "Zeit,Vor,Quer,Hub,A,B,C\n" + rows(COUNT, POSES), AFTER_ONE),
    "a KUKA, whose A is its yaw": (
        1,
        "X,Y,Z,A,B,C\n" + rows(MM, DEG[:, ::-1]),
        {"roll": "C", "pitch": "B", "yaw": "A"},
    ),
    "SI": (1, "Units: SI\n" + HEADER + rows(M, RAD), SI),
    "Spanish": (1, "Unidades: metros, radianes\n" + HEADER + rows(M, RAD), SI),
    "German": (1, "Alle Maße in Metern\nWinkel im Bogenmaß\n" + HEADER + rows(M, RAD), SI),
    "Polish": (1, "Wymiary w calach\n" + HEADER + rows(MM / 25.4, DEG), INCHES),
    "Japanese": (2, HEADER + "# 角度はラジアン\n" + rows(MM, RAD), {"deg": "rad"}),
    "Russian": (1, "Размеры в микронах\n" + HEADER + rows(MM * 1000, DEG), {"mm": "um"}),
    "Italian": (1, "Angoli: milliradianti\n" + HEADER + rows(MM, RAD * 1000), {"deg": "mrad"}),
    "thou": (1, "All in thou\n" + HEADER + rows(MM / 0.0254, DEG), {"mm": "0.001in"}),
    "G-code": (1, "G20 G90\n" + HEADER + rows(MM / 25.4, DEG), INCHES),
    "a factor with no name": (1, "1000\n" + HEADER + rows(MM * 1000, DEG), {"mm": "um"}),
    "a factor": (1, "Values x1000\n" + HEADER + rows(POSES * 1000), {"mm": "um", "deg": "mdeg"}),
    "a title and no header": (1, "Mål i tommer\n" + rows(MM / 25.4, DEG), INCHES),
    "a title of one word": (1, "# Pollici\n" + HEADER + rows(MM / 25.4, DEG), INCHES),
    "a system of units": (1, "Imperial export 2\n" + HEADER + rows(MM / 25.4, DEG), INCHES),
    "a unit beside each row": (
        2,
        HEADER.strip() + ",dim\n" + rows(M, DEG).replace("\n", ",m\n"),
        {"mm": "m"},
    ),
    "a comment beside each row": (2, HEADER + rows(M, RAD).replace("\n", ", # metres, radians\n"), SI),
    "a time and no header": (1, rows(COUNT, POSES), AFTER_ONE),
    "settings and no header": (2, "2,100,0.5\n" + rows(POSES), IN_ORDER),
    "one name twice": (1, HEADER.strip() + ",x\n" + rows(POSES, COUNT), IN_ORDER),
    "an order in words": (1, "# the order is x y z and so on\n" + rows(POSES), IN_ORDER),
    "a heading of two words": (
        1,
        "Sample No x y z roll pitch yaw temp\n" + rows(COUNT, POSES, COUNT, between=" "),
        AFTER_ONE,
    ),
    "a heading of two words, between tabs": (
        1,
        "Frame\ttop X\tY\tZ\tRoll\tPitch\tYaw\tResidual\n" + rows(COUNT, POSES, COUNT, between="\t"),
        AFTER_ONE,
    ),
    "LabVIEW in volts": (4, labview(["Volts"] * 6) + rows(COUNT, POSES, between="\t"), {}),
    "Motive with markers": (6, motive(XYZW, "Quaternion", markers=2), {"x": 7, "y": 8, "z": 9}),
    "Motive's angles": (1, motive(DEG, "XYZ"), {"roll": 3, "pitch": 4, "yaw": 5}),
    "a recorder": (
        3,
        recorder(f"Real position, axis {x}" for x in "XYZUVW") + rows(POSES, between=" "),
        IN_ORDER,
    ),
    "TUM": (2, "# ground truth\n# timestamp tx ty tz qx qy qz qw\n" + rows(COUNT, M, XYZW, between=" "), SI),
    "ROS": (1, ROS + "\n" + rows(COUNT, M, XYZW), SI),
    "nanoseconds": (2, "timestamp," + HEADER + rows(COUNT + 1.4e18, POSES), {"s": "ns"}),
    "a unit in passing": (1, "Converted to inches on Monday\n" + HEADER + rows(MM / 25.4, DEG), INCHES),
    "a unit below the table": (4, HEADER + rows(M, DEG) + "# All values in metres\n", {"mm": "m"}),
    "a unit beside the header": (1, "# x y z u v w in inches\n" + rows(MM / 25.4, DEG, between=" "), INCHES),
    "one unit for three": (1, "x (m),y,z,roll,pitch,yaw\n" + rows(M, DEG), {"mm": "m"}),
    "a column of units": (1, HEADER.strip() + ",unit\n" + rows(POSES).replace("\n", ",mm\n"), {}),
    "a scope's factor": (12, scope(POSES, ScaleFactor=[1, 1, "0,001", 1, 1, 1]), {}),
    "a scope's gain": (13, scope(POSES, Gain=[2] * 6), {}),
    "a scope's unit offset": (13, scope(POSES, **{"Unit Offset": [1] * 6}), {}),
    "Qualisys": (
        3,
        "NO_OF_BODIES\t1\n\nFrame\ttop X\tY\tZ\tRoll\tPitch\tYaw\n" + rows(COUNT, POSES, between="\t"),
        {"x": 2},
    ),
    "a scope's offset": (11, scope(POSES, Offset=[0, 0, 0, 0, 0, -5]), {}),
    "an unknown unit": (2, "Length unit: mm\nAngle unit: omw\n" + HEADER + rows(POSES), {}),
    "a row of unknown words": (2, HEADER + "tol,tol,tol,omw,omw,omw\n" + rows(POSES), {}),
    "other names, and a unit in another language": (
        2,
        "Misure in pollici\na,b,c,d,e,f\n" + rows(MM / 25.4, DEG),
        IN_ORDER | INCHES,
    ),
}


def filled_in(refusal, known):
    """The option that a refusal offers, with each ? answered as its user would."""
    option, value = shlex.split(refusal.rpartition(" --")[2])
    if option == "columns":
        return {option: re.sub(r"(\w+)=\?", lambda entry: f"{entry[1]}={known[entry[1]]}", value)}
    kinds = {column.name: column.unit for column in POSE}
    value = re.sub(r"(\w+)=\?", lambda entry: f"{entry[1]}={known.get(kind := kinds[entry[1]], kind)}", value)
    for kind in re.search(r"such as (\S+),", refusal)[1].split(","):
        value = value.replace("?", known.get(kind, kind), 1)
    return {option: value}


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_line_and_offers_the_option_that_settles_it(read, form):
    line, text, known = REFUSED[form]
    with pytest.raises(InputError, match=f"line {line}: ") as refusal:
        read(text)
    options = filled_in(str(refusal.value), known)
    if {"x", "mm"} <= set(known):
        with pytest.raises(InputError, match="--units") as refusal:
            read(text, **options)
        options |= filled_in(str(refusal.value), known)
    np.testing.assert_allclose(read(text, **options), POSES, atol=1e-8)


@pytest.mark.parametrize("unit", [1000, 304.8, 25.4, 0.0254, 0.001])
def test_no_word_is_needed_to_doubt_the_unit_of_legs(read, unit):
    legs, top = POSES + 1150, "xyzzy\nq1,q2,q3,q4,q5,q6\n"
    np.testing.assert_allclose(read(top + rows(legs), actuator_columns(RIG)), legs)
    with pytest.raises(InputError, match=r"line 1: 'xyzzy' .* --units \?$"):
        read(top + rows(legs / unit), actuator_columns(RIG))


def test_the_first_rows_that_move_show_their_unit(read):
    top = "Xyzzy: plugh\n" + HEADER + rows(0 * POSES) * 400
    np.testing.assert_allclose(read(top + rows(POSES))[-2:], POSES)
    with pytest.raises(InputError, match="line 1: "):
        read(top + rows(MM, RAD))


def test_poses_a_little_out_of_reach_are_no_sign_of_another_unit(read):
    np.testing.assert_allclose(read("Xyzzy: plugh\n" + HEADER + rows(8 * POSES)), 8 * POSES)


@pytest.mark.parametrize(
    "top",
    [
        "",
        "Fine steps\n",
        "# Poses\n",
        "# generated by scan.py\n# Date: 2027-01-04 14:05\n",
        "Messung Prüfstand 2\n",
        "Operator: Smith\nUnits: mm, deg\n",
    ],
)
def test_small_moves_need_no_unit_under_a_title(read, top):
    np.testing.assert_allclose(read(top + HEADER + rows(POSES / 100)), POSES / 100)


@pytest.mark.parametrize("top", ["Name," + HEADER + "Port" + ",8" * 6, "n," + HEADER + "8," * 6 + "8\n"])
def test_a_row_that_may_be_a_setting_is_no_pose(read, top):
    text = top + "\n" + rows([[1], [2]], POSES)
    with pytest.raises(InputError, match=r'line 2 may be a setting.*"# "'):
        read(text)
    np.testing.assert_allclose(read(text.replace("\n", "\n# ", 1)), POSES)


@pytest.mark.parametrize(
    "note",
    [
        "Units: 0.001 mm",
        "Units: mm x 1000",
        "Units: mm/s",
        "Units: mm, turns",
        "SI units",
        "All figures in furlongs",
        "Lengths in thousandths of an inch",
        "Angles in tenths of a degree",
        "values in encoder counts",
        "Winkel in Grad",
        "Scale factor: 0.001",
        "multiplied by 100",
        "1 count = 0.5 um",
        "Units: m\nUnits: cm",
        "Rotation order: XYZ",
        "Euler angles (ZYZ)",
        "Values x1000",
        "Resolution: 0.001 mm per count",
        "Spostamenti: micrometri",
    ],
)
def test_a_note_that_is_not_understood_is_refused(read, note):
    for text in (f"{note}\n{HEADER}", f"{HEADER}# {note}\n"):
        with pytest.raises(InputError, match=r"line \d: .* --(units|columns) "):
            read(text + rows(POSES))


@pytest.mark.parametrize("change", ["# units: m\n", "m,m,m,rad,rad,rad\n", "# z y x roll pitch yaw\n"])
def test_a_change_of_meaning_far_down_is_refused(read, change):
    with pytest.raises(InputError, match="line 602: "):
        read(HEADER + rows(POSES) * 300 + change + rows(POSES))


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("x y z u v w phi theta psi", (MM, M, DEG)),
        ("x y z u v w roll pitch heading", (MM, M, DEG)),
        ("x y z u v w e0 e1 e2 e3", (MM, M, WXYZ)),
        ("x y z r0 rx ry rz", (MM, WXYZ)),
        ("x y z rx ry rz angle", (MM, XYZW)),
    ],
)
def test_a_header_that_could_mean_other_columns_is_refused(read, header, values):
    with pytest.raises(InputError, match=r"line \d: .* --columns"):
        read(f"{header}\n" + rows(*values, between=" "))


@pytest.mark.parametrize("above", ["V,V,V,V,V,V", "ell,ell,ell,pt,pt,pt", "Vector part of the quaternion"])
def test_a_line_above_the_header_that_may_change_its_meaning_is_refused(read, above):
    with pytest.raises(InputError, match="line 1"):
        read(f"{above}\nx,y,z,rx,ry,rz\n{rows(POSES)}")


@pytest.mark.parametrize("form", ["{}{{{}}}", "{}_{}_act", "{} [{}] cmd", "{}{}", "{} 1 {} actual"])
def test_a_unit_inside_a_heading_is_not_lost_by_naming_the_columns(read, form):
    names = map(form.format, HEADER.strip().split(","), ["M"] * 3 + ["Rad"] * 3)
    text, columns = ",".join(names) + "\n" + rows(M, RAD), HEADER.strip()
    with pytest.raises(InputError, match=r"line 1: .*--units \?,\?$"):
        read(text, columns=columns)
    np.testing.assert_allclose(read(text, columns=columns, units="m,rad"), POSES, atol=1e-8)


def test_an_instruments_unit_is_not_taken_for_the_actuators(read):
    text = "q1,q2,q3,q4,q5,q6,x [m],y [m],z [m],roll,pitch,yaw\n" + rows(POSES + 1000, M, DEG)
    np.testing.assert_allclose(read(text, [*actuator_columns(RIG), *POSE]), POSES + 1000)


def test_an_index_in_brackets_is_no_unit(read):
    text = ",".join(f"q[{n}]" for n in range(1, 7)) + "\n" + rows(POSES)
    np.testing.assert_allclose(read(text, actuator_columns(RIG)), POSES)


def test_channels_of_different_rates_make_no_pose(read):
    with pytest.raises(InputError, match=r"line 9: .*different sample times"):
        read(scope(POSES, **{"SampleTime[ms]": [1, 1, 1, 1, 1, 2]}))


def test_headings_of_ones_own_that_change_places_are_refused(read):
    with pytest.raises(InputError, match="line 4: a different header"):
        read(f"a,b,c,d,e,f\n{rows(POSES)}b,a,c,d,e,f\n{rows(POSES)}", columns="x=a,y=b,z=c,u=d,v=e,w=f")


@pytest.mark.parametrize("bad", ["stopped", "timeout,,,,,", "nan," * 5 + "nan", "oops,2,3,4,5,6", "1,2"])
def test_a_bad_first_row_is_no_setting(read, bad):
    assert np.isnan(read(f"{HEADER}{bad}\n{rows(POSES)}")).any(axis=1).tolist() == [True, False, False]


@pytest.mark.parametrize("time", ["time,", "Zeit,"])
def test_a_summary_row_is_no_pose(read, time):
    values = read(time + HEADER + (rows(COUNT, POSES) + "Mean,1,2,3,4,5,6\n") * 100)
    assert np.isnan(values[2::3]).all() and (values[1::3] == POSES[1]).all()


def test_target_and_real_positions_are_no_pose(read):
    with pytest.raises(InputError, match=r"line 6: no column .*target position.*x=\?"):
        read((DATA / "tables/poses-recorder-comments.dat").read_text())


SETTLED = {
    "by heading": ("c [m],b [m],a [m],A1,A2,A3\n" + rows(M, DEG), "x=c,y=B,z=a [m],u=A1,v=A2,w=A3", None),
    "one heading with a comma": ('"Real, X",y,z,u,v,w\n' + rows(POSES), "x=Real, X", None),
    "exchanged": ("y,x,z,roll,pitch,yaw\n" + rows(POSES), "x=y,y=x", None),
    "in order": (rows(COUNT, M, XYZW, between=" "), "-,x,y,z,qx,qy,qz,qw", "m"),
    "in order, under a header": ("a,b,c,d,e,f\nm,m,m,rad,rad,rad\n" + rows(M, RAD), HEADER.strip(), None),
    "q1 to q4": ("x,y,z,q1,q2,q3,q4\n" + rows(MM, XYZW), "qx=q1,qy=q2,qz=q3,qw=q4", None),
    "a scope by number": (scope(np.c_[M, RAD]), "x=2,y=4,z=6,u=8,v=10,w=12", "m,rad"),
    "a scope's time": (scope(POSES), "time=1", "ms"),
    "Motive by number": (motive(XYZW, "Quaternion", markers=2), "qx=3,qy=4,qz=5,qw=6,x=7,y=8,z=9", None),
    "counts": ("x [counts],y [counts],z [counts],u,v,w\n" + rows(MM * 2000, DEG), None, "0.5um"),
    "a wrong title": ("Units: m\n" + HEADER + rows(POSES), None, "mm"),
    "a wrong heading": ("x [m],y [mm],z [mm],u,v,w\n" + rows(POSES), None, "x=mm"),
    "Vicon's rotation vector": (
        VICON.format("", "rad,rad,rad") + rows(COUNT, COUNT, TURNS.as_rotvec(), MM),
        "rvx=RX,rvy=RY,rvz=RZ",
        None,
    ),
}


@pytest.mark.parametrize("form", SETTLED)
def test_options_settle_a_table(read, form):
    text, columns, units = SETTLED[form]
    np.testing.assert_allclose(read(text, columns=columns, units=units), POSES, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "ex=x"}, "one of the names x,y,z"),
        ({"columns": "x=east"}, "no column x"),
        ({"columns": "x=9"}, "has 6 columns"),
        ({"columns": "x=2,y=2"}, "column 2 would be read twice"),
        ({"columns": "x=?"}, "in place of each"),
        ({"columns": "x=1,x=2"}, "given twice"),
        ({"columns": "t," + HEADER.strip()}, "names 7 columns"),
        ({"units": "furlong"}, "'furlong' is none of mm"),
        ({"units": "mm,m"}, "both m and mm"),
        ({"units": "x=rad"}, "no such column"),
        ({"units": "rad"}, "roll is in deg, and --units says rad"),
    ],
)
def test_options_that_do_not_fit_are_refused(read, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read("x,y,z,roll [deg],pitch [deg],yaw [deg]\n" + rows(POSES), **options)


@pytest.mark.parametrize(("order", "scipy_order"), [("Rz*Ry*Rx", "xyz"), ("Rx*Ry*Rz", "XYZ")])
def test_a_quaternion_gives_the_angles_of_the_rigs_order_near_its_home(read, order, scipy_order):
    home = [0, 0, 0, 0, 0, 180]
    poses = home + np.random.default_rng(0).uniform(-60, 60, (400, 6))
    parts = Rotation.from_euler(scipy_order, poses[:, 3:], degrees=True).as_quat()
    parts[[7, 300]] *= [[0], [1.1]]
    poses[[7, 300], 3:] = np.nan
    found = read(
        "x,y,z,qx,qy,qz,qw\n" + rows(poses[:, :3], parts), axis_columns("mm", order, home, lambda: RIG.bounds)
    )
    np.testing.assert_allclose(found, poses, atol=1e-8)


@pytest.mark.parametrize("name", ["L{}", "leg_length_{}", "Leg {} length (mm)", "strut{}", "Length {}"])
def test_the_usual_names_of_legs(read, name):
    header = ",".join(name.format(n) for n in range(6, 0, -1))
    assert read(f"{header}\n6,5,4,3,2,1\n", actuator_columns(RIG)).tolist() == [[1, 2, 3, 4, 5, 6]]
