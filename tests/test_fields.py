from dataclasses import replace

import numpy as np
import pytest
from reference_cases import FIELD_CASES, FOLDER, field_errors_db

import uwasim as uw

GRID = uw.Grid(range_m=np.linspace(200, 3000, 15), depth_m=np.linspace(0, 300, 31))


def lloyd(**source):
    """Return a scene with only a direct path and one from the surface, and their lengths."""
    sea = uw.Environment(
        depth_m=1000, seabed=uw.Seabed(speed_mps=1500, density_kg_m3=1000), absorption=None
    )
    link = uw.Link(range_m=3000, source_depth_m=40, receiver_depth_m=9, source=uw.Source(**source))
    lengths_m = [np.hypot(GRID.range_m, GRID.depth_m[:, None] - image) for image in (40, -40)]
    return uw.Scene(environment=sea, link=link, frequency_hz=600, grid=GRID), lengths_m


@pytest.mark.parametrize("name", FIELD_CASES)
@pytest.mark.parametrize(
    ("mode", "limits_db"), [("coherent", [0.3, 2]), ("incoherent", [0.1, 0.5])]
)
def test_loss_matches_converged_bellhop(name, mode, limits_db):
    field = uw.trace_field(uw.load_scene(FOLDER / f"{name}.env"), mode=mode)
    assert (field_errors_db(field, name) < limits_db).all()


@pytest.mark.parametrize(("line", "exponent"), [(False, 1), (True, 0.5)])
def test_pressure_is_the_sum_of_two_images(line, exponent):
    scene, lengths_m = lloyd(line=line)
    direct, echo = (np.exp(-2j * np.pi * 0.4 * each) / each**exponent for each in lengths_m)
    for tolerance_db, error in (0.1, 1e-2), (0.001, 3e-4):
        field = uw.trace_field(scene, tolerance_db=tolerance_db)
        assert (abs(field.pressure - (direct - echo)) < error * abs(direct)).all()


@pytest.mark.parametrize("beams", ["hat", "gaussian"])
def test_powers_add_and_the_mirror_pattern_weighs_them(beams):
    scene, lengths_m = lloyd()
    sines = [
        (GRID.depth_m[:, None] - z) / each for z, each in zip((40, -40), lengths_m, strict=True)
    ]
    power = sum(each**-2.0 for each in lengths_m)
    shaded = sum(
        2 * np.sin(2 * np.pi * 0.4 * 40 * sine) ** 2 / each**2
        for sine, each in zip(sines, lengths_m, strict=True)
    )
    clear = np.s_[4:, 9:] if beams == "gaussian" else np.s_[:]  # Of the surface and the source.
    for mode, expected, share in ("incoherent", power, 0.01), ("semicoherent", shaded, 0.25):
        found = abs(uw.trace_field(scene, mode=mode, beams=beams).pressure) ** 2
        assert (abs(found - expected) < share * power)[clear].all()


def test_gaussian_beams_light_a_shadow_and_agree_with_hats_in_the_open():
    scene, _ = lloyd(fan_deg=(0, 30))
    hat, gaussian = (uw.trace_field(scene, beams=beams) for beams in ("hat", "gaussian"))
    assert np.isnan(hat.tl_db[3]).all()
    assert np.isfinite(gaussian.tl_db[3]).all()
    np.testing.assert_allclose(gaussian.pressure[10:, 9:], hat.pressure[10:, 9:], rtol=0.05)


@pytest.mark.parametrize(
    "name", ["shallow-sea", "pool", FOLDER / "front.env", FOLDER / "wedge.env"]
)
def test_field_is_the_sum_of_the_arrivals(name):
    scene = uw.load_scene(name)
    _, ranges_m, depths_m = scene.link.positions()
    grid = uw.Grid(range_m=ranges_m[0], depth_m=depths_m[0])
    field = uw.trace_field(scene, grid=grid, tolerance_db=0.003)
    paths = uw.trace(scene.environment, scene.link, frequency_hz=scene.frequency_hz).for_receiver(0)
    error = field.pressure[0, 0] - paths.frequency_response(scene.frequency_hz)[0]
    assert abs(error) < 0.01 * np.linalg.norm(paths.gain)


def test_sources_stack_and_a_grid_keeps_its_order():
    scene = uw.load_scene(FOLDER / "wedge_tl.env")
    grid = uw.Grid(range_m=[1900, 0, 500], depth_m=[100, 10, 10])
    both = replace(scene, link=uw.Link(range_m=9, source_depth_m=[45, 20], receiver_depth_m=9))
    table = uw.trace_field(both, grid=grid, mode="incoherent").to_xarray()
    assert table.tl_db.dims == ("source_depth_m", "depth_m", "range_m")
    assert (table.tl_db.units, table.range_m.units) == ("dB", "m")
    loss_db = table.tl_db.sel(source_depth_m=45).values
    np.testing.assert_array_equal(np.isnan(loss_db), [[1, 1, 0], [0, 1, 0], [0, 1, 0]])
    alone = uw.trace_field(scene, grid=uw.Grid(range_m=500, depth_m=10), mode="incoherent")
    assert loss_db[1, 2] == pytest.approx(alone.tl_db[0, 0], abs=0.01)


def test_loss_stays_finite_where_pressure_underflows():
    scene = replace(uw.load_scene("shallow-sea"), frequency_hz=1e6)
    field = uw.trace_field(scene, grid=uw.Grid(range_m=5000, depth_m=60), mode="incoherent")
    assert 50 < field.tl_db[0, 0] - 5 * uw.thorp_db_per_km(1e6) < 80
