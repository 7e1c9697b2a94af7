import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uwasim as uw


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8"):
        (tmp_path / "cast.csv").write_bytes(text.encode(encoding))
        return uw.read_cast(tmp_path / "cast.csv")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "depth_m,speed_mps\n0,1520.5\n10.5,1500\n1200,1490\n",
        "\ufeffDEPTH (m);Sound Velocity (m/s)\r\n0;1520,5\r\n;\r\n10,5;1500\r\n1200;1490\r\n",
        "Depth, speed\n\nz\tc\n0\t1520.5\n10.5\t1500\n1200\t1490\nEnd of cast\n",
        "# Depth (m)   Speed (m/s)\n 0   1520.5\n 10.5  1500\n 1200  1490",
        'Depth,SoundSpeed\nm,m/s\n0,"1,520.5"\n10.5,"1,500"\n"1,200","1,490"\n',
        "Depth;Speed\n0;1.520,5\n10,5;1.500\n1.200;1.490\n",
        "speed,note,depth\n1490,bed,1200\n1520.5,,0\n1500,,10.5\n1500,again,10.5\n",
        "depth,speed\n-0.2,340\n0,1520.5\n5,\n10.5,1500\n20,-9.99e-29\n1200,1490\n",
        "depth_m,speed_mps\nm,m/s\n0,1520.5\n#DIV/0!,1510\n10.5,1500\n1200,1490\n",
        "0 1520.5\n10.5 1500\n1200 1490\n",
        "Monday's cast\n1520,5;0\n1500;10,5\n1490;1200\n",
        "// A drop\nDepth (m) - Sound Velocity (m/s)\n0\t1520.5\n10.5\t1500\n1200\t1490\n",
        "Field1 : Depth (m)\nField2 : Speed (m/s)\n// Data\n0 1520.5\n10.5 1500\n1200 1490\n",
        "Ticks\tDepth\tSV\t\n1/800sec\tm\tMs-1\n1\t0\t1520.5\n2\t10.5\t1500\n3\t1200\t1490\n",
        "Pressure units: m\n0\t19\t1520.5\n10.5\t12\t1500\n1200\t4\t1490\n",
        "depth (km),speed\n0,1520.5\n0.0105,1500\n1.2,1490\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    profile = read(text)
    np.testing.assert_allclose(
        [profile.depth_m, profile.speed_mps], [[0, 10.5, 1200], [1520.5, 1500, 1490]]
    )


def test_feet_and_fahrenheit_are_converted(read):
    profile = read("Depth (Feet),Temperature (°F),Salinity\n0,77,35\n3280.84,77,35\n", "cp1252")
    assert (profile.depth_m[-1], profile.speed_mps[-1]) == pytest.approx((1000, 1550.744), abs=1e-3)


def test_fresh_water_and_pressure_use_teos_10(read):
    profile = read("pressure,temp,salinity\n0,20,0\n100,20,0\n")
    assert profile.speed_mps[0] == pytest.approx(1482.34, abs=0.05)
    assert profile.depth_m[-1] == pytest.approx(100e4 / (998.4 * 9.806), abs=0.02)


def test_soak_and_ascent_are_dropped_and_noise_is_thinned(read):
    legs = [
        np.linspace(0.5, 8, 50),
        np.linspace(8, 0.2, 50),
        np.linspace(0.1, 60, 2000),
        np.linspace(59, 1, 500),
    ]
    depth_m = np.concatenate(legs)
    speed_mps = 1510 - 0.3 * depth_m + np.repeat([3, 3, 0, -2], list(map(len, legs)))
    speed_mps += np.random.default_rng(0).uniform(-0.01, 0.01, depth_m.size)
    profile = read(
        "depth,speed\n" + "".join(f"{z},{c}\n" for z, c in zip(depth_m, speed_mps, strict=True))
    )
    np.testing.assert_allclose(profile.at(legs[2]), 1510 - 0.3 * legs[2], atol=0.06)
    assert profile.depth_m.size <= 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,c\n0,1500\n10,1490\n", "columns named depth"),
        ("0 1540\n1.3 1500\n5 1550\n", "depth in km"),
        ("depth (fathoms),speed\n0,1500\n9,1490\n", "unknown unit of depth"),
        ("depth,speed\n0,1500\n9,14g0\n", "line 3: '14g0'"),
        ("depth,speed\n0,1500\n9,5,1490,2\n", "line 3: 4 values under 2 names"),
        ("depth;speed\n0;1,500\n9;1,490\n", "decimals or thousands"),
        ("depth,speed\n0,1500\n9,1490\n9,1480\n", "two speeds at 9 m"),
        ("depth,speed\n0,1500\n-9,1490\n-20,1480\n", "under 'depth'"),
        ("depth,speed\n0,1500\n-9,1490\n", "one usable depth"),
        ("depth,speed\n200,1500\n300,1490\n", "starts at 200 m"),
    ],
)
def test_unclear_tables_name_their_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@given(st.text('0159,;.-e\t \n"#x', max_size=60))
def test_any_text_gives_a_profile_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(f"depth,speed\n0,1500.5\n{text}\n30,1490\n")
    try:
        outcome = uw.read_cast(path).depth_m[0] == 0
    except ValueError as error:
        outcome = "fuzzed.csv" in str(error)
    assert outcome


def test_real_cast_follows_the_instrument(public_data):
    path = public_data / "ctd/11E101663_20120821_122817.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=29)
    profile = uw.read_cast(path)
    np.testing.assert_allclose(profile.at(rows[:, 1]), rows[:, 6], atol=0.05)
    assert profile.depth_m[-1] == rows[-1, 1]
