"""Casts with a fault in them, which must give the water that was there or a refusal."""

import h5py
import numpy as np
import pytest

import uwasim as uw

DOWN = np.arange(1.0, 151)
BOTH = np.r_[DOWN, DOWN[-2::-1]]


def temperature(depth_m):
    return 7 + 9 * np.exp(-depth_m / 30)


def speed(depth_m, salinity=35):
    return uw.mackenzie_speed_mps(
        temperature_c=temperature(depth_m), salinity_ppt=salinity, depth_m=depth_m
    )


def table(columns, separator=","):
    columns = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def sea_bird(columns):
    head = "".join(f"# name {n} = x{n}: {name}\n" for n, name in enumerate(columns))
    return head + "*END*\n" + table(columns, " ").partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "cast").write_text(text)
        return uw.read_cast(tmp_path / "cast", **options)

    return read_text


def assert_is_the_water(profile, *, to_m=150, within_mps=0.2):
    assert profile.depth_m[-1] == pytest.approx(to_m, abs=1.1)
    depth_m = DOWN[: int(to_m) - 1]
    np.testing.assert_allclose(profile.at(depth_m), speed(depth_m), atol=within_mps)


@pytest.mark.parametrize("depths_m", [DOWN, BOTH])
@pytest.mark.parametrize(
    ("at", "rows"),
    [
        (0, [(1, 1480), (150, 1509), (75, 1490)]),
        (0, [(150, 1490)]),
        (70, [(7591, 1600)]),
        (70, [(900, 1500), (901, 1500), (899, 1500)]),
        (90, [(0.5, 1484)]),
        (150, [(7591, 1484)]),
    ],
)
def test_rows_off_the_track_are_left_out(read, depths_m, at, rows):
    depth_m, speed_mps = np.insert(np.c_[depths_m, speed(depths_m)], at, rows, axis=0).T
    assert_is_the_water(read(table({"depth": depth_m, "speed": speed_mps})))


def test_a_table_that_is_continued_to_the_abyss_keeps_its_end(read):
    depth_m, speed_mps = np.r_[DOWN, 12_000], np.r_[speed(DOWN), 1675]
    assert read(table({"depth": depth_m, "speed": speed_mps})).speed_mps[-1] == 1675


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("salinity_FLAG_W", 2, 4), ("PSAL_QC", 1, 3), ("QF", 0, 8), ("Quality", "good", "BAD")],
)
def test_flagged_rows_are_left_out(read, name, good, bad, caplog):
    wrong = (DOWN > 90) & (DOWN < 110)
    columns = {"depth": DOWN, "temp": temperature(DOWN), "salinity": np.where(wrong, 26, 35)}
    columns[name] = np.where(wrong, bad, good)
    assert_is_the_water(read(table(columns)))
    assert "19 rows that are flagged as bad" in caplog.text


def test_a_flag_of_another_quantity_condemns_nothing(read):
    columns = {"depth": DOWN, "speed": speed(DOWN), "oxygen": 5, "oxygen_flag": 4}
    assert_is_the_water(read(table(columns)))


FAILURES = {
    "wild": lambda true: true + 9 * np.random.default_rng(0).random(true.size),
    "offset": lambda true: true + 4,
    "stuck": lambda true: 0 * true + true[0],
}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("failed", [0, 1])
def test_of_two_sensors_the_one_that_works_is_used(read, failure, failed):
    both = np.array([temperature(DOWN)] * 2)
    both[failed, 30:] = FAILURES[failure](both[failed, 30:])
    columns = {"Depth [m]": DOWN, "Temperature [deg C]": both[0], "Salinity [PSU]": 35}
    assert_is_the_water(read(sea_bird(columns | {"Temperature, 2 [deg C]": both[1]})))


def test_sensors_that_drift_apart_end_the_profile(read, caplog):
    drifting = temperature(DOWN) + 1e-3 * np.maximum(DOWN - 100, 0) ** 2
    columns = {"Depth [m]": DOWN, "Temperature [deg C]": drifting, "Salinity [PSU]": 35}
    profile = read(sea_bird(columns | {"Temperature, 2 [deg C]": temperature(DOWN)}))
    assert_is_the_water(profile, to_m=122, within_mps=2)
    assert "two sensors disagree" in caplog.text


def test_the_ascent_stands_in_where_the_descent_failed(read):
    speed_mps = speed(BOTH)
    speed_mps[60:90] += 20 + 5 * np.random.default_rng(0).random(30)
    assert_is_the_water(read(table({"depth": BOTH, "speed": speed_mps})))


@pytest.mark.parametrize("is_true", [False, True])
def test_a_fresh_layer_is_believed_if_the_ascent_has_it_too(read, is_true):
    salinity = np.where((BOTH < 4) & (is_true | (np.arange(BOTH.size) < 9)), 25, 35)
    profile = read(table({"depth": BOTH, "temp": temperature(BOTH), "salinity": salinity}))
    assert profile.speed_mps[0] == pytest.approx(speed(1, 25) if is_true else speed(4), abs=0.1)


@pytest.mark.parametrize("reading_c", [-2.5, 35])
def test_an_xbt_ends_where_its_wire_broke(read, reading_c):
    columns = {"depth": DOWN, "temp": np.where(DOWN > 120, reading_c, temperature(DOWN))}
    columns["speed"] = np.where(DOWN > 120, 1450 + 3 * reading_c, speed(DOWN))
    profile = read(table(columns))
    assert 114 < profile.depth_m[-1] <= 120
    assert_is_the_water(profile, to_m=profile.depth_m[-1])


@pytest.mark.parametrize(
    "column", [{}, {"Station": ("A", "B")}, {"cast_no": (7, 8)}, {"Latitude": (50.1, 50.6)}]
)
@pytest.mark.parametrize("step", [1, 10])
def test_several_casts_are_refused_until_one_is_chosen(read, column, step):
    first, second = DOWN[:60:step], DOWN[149::-step][::-1]
    columns = {name: np.repeat(pair, [first.size, second.size]) for name, pair in column.items()}
    text = table(
        columns | {"depth": np.r_[first, second], "speed": np.r_[speed(first) + 20, speed(second)]}
    )
    with pytest.raises(ValueError, match="holds 2 casts"):
        read(text)
    np.testing.assert_allclose(read(text, cast=1).at(second), speed(second), atol=0.06)


def test_a_synthetic_argo_file_never_falls_back_on_rejected_salinity(tmp_path):
    with h5py.File(tmp_path / "float.nc", "w") as file:
        file["PARAMETER_DATA_MODE"] = np.array([[b"R", b"D", b"R", b"R"]])
        file["STATION_PARAMETERS"] = (
            np.array([[b"DOXY", b"PSAL", b"TEMP", b"PRES"]]).view("S1").reshape(1, 4, 4)
        )
        for name, values in ("PRES", DOWN), ("TEMP", temperature(DOWN)), ("PSAL", 0 * DOWN + 30):
            file[name], file[f"{name}_ADJUSTED"] = [values], [0 * values + 99999]
    with pytest.raises(ValueError, match="fewer than two levels of good quality"):
        uw.read_cast(tmp_path / "float.nc")


def test_a_cast_is_continued_to_the_seabed_by_pressure_alone(read, caplog):
    cast = read(table({"depth": DOWN, "speed": speed(DOWN)}))
    bed_mps = uw.mackenzie_speed_mps(temperature_c=temperature(150), salinity_ppt=35, depth_m=200)
    sea = uw.Environment(depth_m=200, sound_speed=cast)
    assert sea.profile.at(200) == pytest.approx(bed_mps, abs=0.01)
    assert "continued for 50 m" in caplog.text
    with pytest.raises(ValueError, match="can be continued to 225 m"):
        uw.Environment(depth_m=300, sound_speed=cast)
