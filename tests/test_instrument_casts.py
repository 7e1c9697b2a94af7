"""One sea, as each instrument would have saved a cast in it."""

import gsw
import h5py
import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.io import netcdf_file

import uwasim as uw


def water(pressure_dbar):
    """Return the temperature, salinity and speed of a cold, brackish sea."""
    temperature = 2 + 3.5 * np.tanh((25 - pressure_dbar) / 6)
    salinity = 9 + 0.1 * pressure_dbar
    speed = gsw.sound_speed_t_exact(gsw.SR_from_SP(salinity), temperature, pressure_dbar)
    return temperature, salinity, speed


def depth_at(pressure_dbar):
    """Integrate the weight of this water, which is 2% lighter than the ocean's."""
    levels = np.linspace(0, 61, 611)
    temperature, salinity, _ = water(levels)
    density = gsw.rho_t_exact(gsw.SR_from_SP(salinity), temperature, levels)
    depths_m = cumulative_trapezoid(1e4 / (density * 9.8063), levels, initial=0)
    return np.interp(pressure_dbar, levels, depths_m)


def logged():
    """Return pressure, temperature, conductivity and speed: on deck, soaking, down and up."""
    legs = [(0, 0, 900), (0.1, 9, 40), (9, 9, 60), (9, 1, 40), (1, 60, 400), (60, 0.1, 150)]
    pressure = np.concatenate([np.linspace(*leg) for leg in legs])
    temperature, salinity, speed = water(pressure)
    conductivity = gsw.C_from_SP(salinity, temperature, pressure)
    for wrong, error in (np.s_[900:1000], -4), (np.s_[1440:], 1), (np.s_[1200], -9):
        conductivity[wrong] += error
        speed[wrong] += 1.5 * error
    temperature[:900], conductivity[:900], speed[:900] = 15, 0.001, 0
    return pressure, temperature, conductivity, speed


def rows(pattern, *columns):
    return "".join(pattern.format(*row) + "\n" for row in zip(*columns, strict=True))


P, T, C, V = logged()
SEA_BIRD = """* Sea-Bird SBE19plus Data File:
* NMEA Latitude = 45 10.00 N
# name 0 = t190C: Temperature, 2 [ITS-90, deg C]
# name 1 = potemp090C: Potential Temperature [ITS-90, deg C]
# name 2 = prdE: Pressure, Strain Gauge [psi]
# name 3 = t068C: Temperature [ITS-68, deg C]
# name 4 = c0S/m: Conductivity [S/m]
# name 5 = flag:  0.000e+00
# bad_flag = -9.990e-29
# file_type = ascii
*END*
"""
SEA_CAST = "[cast header]\nDisplayTime=yes\nDisplayDate=yes\n[Slot 1]\nSensorName=SV-C-CT.Xchange "
SEA_CAST += "SV.X SN 1\n[Slot 3]\nSensorName=P-T-TU-DO-UV.Xchange P.X SN 2\n\n[data]\n"
AML = "[Header]\n[SensorMetaData]\nColumns=Port,Model\n[MeasurementMetadata]\n"
AML += (
    "Columns=Date,Cond,TempCT,SV,Pressure\nUnits=yyyy-mm-dd,mS/cm,C,m/s,dbar\n[MeasurementData]\n"
)
DOWN = np.linspace(0.1, 60, 400)
FLAG = np.where(np.arange(P.size) // 20 == 65, -9.99e-29, 0)
FILES = {
    "sea-bird": SEA_BIRD
    + rows(
        "{:11.4f}{:11.4f}{:11.8f}{:11.4f}{:11.6f}{:11.3e}",
        *(T + 3, T - 2, P / 0.6894757, T * 1.00024 + 9 * (FLAG < 0), C / 10, FLAG),
    ),
    "castaway, raw": "% Device,CC1\n% Cast data,Raw\n% \nTime (Seconds),Pressure (Decibar),"
    + "Temperature (Celsius),Conductivity (MicroSiemens per Centimeter)\n"
    + rows("0.2,{},{},{}", P, T, 1000 * C),
    "ruskin": "Time,Conductivity,Temperature,Pressure,Temperature\n"
    + rows("2024-05-01 10:00:00.000,{},{},{},20", C, T, P + 10.05),
    "ruskin, in the water throughout": "Time,Conductivity,Temperature,Pressure\n"
    + rows("2024-05-01 10:00:00.000,{},{},{}", C[1000:], T[1000:], P[1000:] + 10.1325),
    "ruskin, derived": "Time,Conductivity,Temperature,Pressure,Sea pressure,Speed of sound\n"
    + rows("2024-05-01 10:00:00.000,{},{},{},{},{}", C, T, P + 10.1, P, V),
    "rbr, old": "Model=XR-620\nChannel[1].name=Conductivity\n\n   Date & Time   Cond  Temp  Pres\n"
    + rows("02-May-2016 13:01:25.000  {}  {}  {}", C, T, P + 10.2),
    "seacast": SEA_CAST
    + "Date,Time,SV (m/s),Pressure (dBar),Battery (V),\n"
    + rows("2019-04-11,18:25:01.36,{},{},7.6,", V, P),
    "seacast, without names": SEA_CAST + rows("2019-04-11,18:25:01.36,{},{},007.60", V, P),
    "aml, with a dead sensor": AML + rows("2021-06-16,{},{},0.000,{}", C, T, P) + "2021-06-16,3",
    "asvp": "( SoundVelocity 1.0 0 201203212242 45.0 -15.5 -1 0 0 OMS01 P 400 )\n"
    + rows("{} {}", depth_at(P[1040:1440]), water(P[1040:1440])[2]),
    "computed speed, with the air's": "depth,speed\n0,1460\n"
    + rows("{},{}", depth_at(DOWN), water(DOWN)[2]),
    "ascent alone": "Pressure (dbar);Temp (°C);Conductivity (µS/cm)\n"
    + rows("{};{};{}", P[1439:1039:-1], T[1439:1039:-1], 1000 * C[1439:1039:-1]),
}


def assert_is_the_sea(profile, *, knows_density=True):
    pressure = np.linspace(1.2, 60, 200)
    depth_m = depth_at(pressure) if knows_density else -gsw.z_from_p(pressure, 45)
    np.testing.assert_allclose(profile.at(depth_m), water(pressure)[2], atol=0.2)
    assert profile.speed_mps[0] == pytest.approx(water(1.0)[2], abs=0.2)
    assert profile.depth_m[-1] == pytest.approx(depth_m[-1], abs=0.01)


@pytest.mark.parametrize("instrument", FILES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_instrument_gives_the_sea(tmp_path, instrument, newline):
    (tmp_path / "cast").write_text(FILES[instrument], "utf-8", newline=newline)
    assert_is_the_sea(uw.read_cast(tmp_path / "cast"), knows_density="seacast" not in instrument)


@pytest.mark.parametrize("version", [3, 4])
def test_argo_uses_adjusted_values_of_good_quality(tmp_path, version):
    pressure = np.r_[np.linspace(1, 60, 100), 99999]
    temperature, salinity, _ = water(pressure.clip(max=60))
    flags = np.full((2, 101), b"1")
    temperature[40], flags[:, 40] = 20, b"4"
    variables = {"DATA_MODE": np.array([b"D", b"R"]), "LATITUDE": np.array([45.0, 45.0])}
    for name, values in ("PRES", pressure), ("TEMP", temperature), ("PSAL", salinity):
        variables[name] = np.array([values + 1, values], "f4")
        variables[f"{name}_ADJUSTED"] = np.array([values, 99999 + 0 * values], "f4")
        variables[f"{name}_QC"] = variables[f"{name}_ADJUSTED_QC"] = flags
    path = tmp_path / "float.nc"
    with h5py.File(path, "w") if version == 4 else netcdf_file(path, "w") as file:
        if version == 4:
            file.update(variables)
        else:
            file.createDimension("N_PROF", 2)
            file.createDimension("N_LEVELS", 101)
            for name, values in variables.items():
                file.createVariable(name, values.dtype, ("N_PROF", "N_LEVELS")[: values.ndim])
                file.variables[name][:] = values
    assert_is_the_sea(uw.read_cast(path))
    assert_is_the_sea(uw.read_cast(path, cast=1))
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="not a whole NetCDF file"):
        uw.read_cast(path)


@pytest.mark.parametrize("noise_mps", [0.03, 0.3])
def test_noise_makes_no_false_ducts(tmp_path, noise_mps):
    depth_m = np.linspace(0.2, 100, 5000)
    true_mps = 1500 + 12 * np.tanh((30 - depth_m) / 3) + 0.017 * depth_m
    noisy_mps = true_mps + np.random.default_rng(0).normal(0, noise_mps, depth_m.size)
    (tmp_path / "cast").write_text("depth,speed\n" + rows("{},{}", depth_m, noisy_mps))
    profile = uw.read_cast(tmp_path / "cast")
    assert abs(profile.at(depth_m) - true_mps).max() < 0.05 + noise_mps
    assert np.count_nonzero(np.diff(np.sign(np.diff(profile.speed_mps)))) <= 3  # The sea has two.


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04", "zip or Excel"),
        (b"depth,temp,cond\n0,10,3.1\n9,9,3.0\n", r"add \(mS/cm\)"),
        (b"% Sample type,Invalid\n", "invalid"),
        (b"# name 0 = prdM: Pressure [db]\n*END*\n 1.0\n", "needs depth or pressure, and"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, content, cause):
    (tmp_path / "cast").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        uw.read_cast(tmp_path / "cast")


@pytest.mark.parametrize(
    ("name", "depth_m", "surface_mps", "bottom_mps"),
    [
        ("007_201605262145_CTD-SB_CON_BIN_DER.cnv", 2401, 1544.1, 1507.7),
        ("2016_223_005846.cnv", 172.7, 1491.7, 1475.0),
        ("CTD_with_sigma_e00.cnv", 198.4, 1519.0, 1493.0),
        ("press-pass-prDM.cnv", 14.85, 1509.8, 1502.7),
        ("20120321_224205.asvp", 12000, 1531.4, 1675.8),
        ("D4900785_048.nc", 1632.6, 1530.9, 1493.5),
    ],
)
def test_real_casts_run_from_the_surface_to_their_deepest(
    public_data, name, depth_m, surface_mps, bottom_mps
):
    profile = uw.read_cast(public_data / "ctd" / name)
    found = profile.depth_m[-1], profile.speed_mps[0], profile.speed_mps[-1]
    assert found == pytest.approx((depth_m, surface_mps, bottom_mps), abs=0.3)
    assert profile.depth_m.size < 250


def test_a_table_that_starts_ten_metres_down_is_not_taken_for_absolute_pressure(tmp_path):
    (tmp_path / "cast").write_text("time,pres,temp,psal\n1,9.8,20,35\n2,500,9,35\n3,1000,4,35\n")
    assert uw.read_cast(tmp_path / "cast").depth_m[-1] == pytest.approx(-gsw.z_from_p(1000, 45))
