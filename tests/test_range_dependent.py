from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_cases import ARRIVAL_CASES, FOLDER, unmatched_rows
from scipy.integrate import solve_ivp

import uwasim as uw
from uwasim.ocean.scene_batch import SceneBatch
from uwasim.propagation.registry import propagation_model

pytestmark = pytest.mark.filterwarnings("ignore::uwasim.UnreachedWarning")

SEEDS = st.integers(0, 2**32)
# A pattern, even one that changes nothing, is beyond the closed forms.
PLAIN = uw.Source(pattern=uw.BeamPattern(angle_deg=0, level_db=0))
MATCHED = uw.Seabed(speed_mps=1500, density_kg_m3=1000)


def random_sea(seed):
    """Return 100 m of water that varies in every way, its range, and the depths of two ends."""
    rng = np.random.default_rng(seed)
    range_m = rng.uniform(300, 2000)
    depth_m = np.r_[-2, np.sort(rng.uniform(0, 100, rng.integers(6))), 100]
    speed_mps = 1500 + rng.normal(0, 3, (depth_m.size, 1)).cumsum(axis=0)
    along_m = np.linspace(0, range_m, rng.integers(2, 7))
    sea = uw.Environment(
        depth_m=uw.Relief(range_m=along_m, depth_m=rng.uniform(70, 100, along_m.size)),
        surface_depth_m=uw.Relief(range_m=along_m, depth_m=rng.uniform(-2, 2, along_m.size)),
        sound_speed=uw.SoundSpeedSection(
            range_m=along_m,
            depth_m=depth_m,
            speed_mps=speed_mps + rng.normal(0, 0.5, (depth_m.size, along_m.size)),
        ),
    )
    return sea, range_m, rng.uniform(5, 65, 2)


def unshared_power(one, other, *, delay_s, gain):
    """Return the share of one channel's power in paths that the other lacks."""
    near = abs(one.delay_s[:, None] - other.delay_s) < delay_s
    alike = abs(one.gain[:, None] - other.gain) < gain * abs(one.gain[:, None])
    power = abs(one.gain) ** 2
    return power[~(near & alike).any(axis=1)].sum() / power.sum() if len(one) else 0.0


@pytest.mark.parametrize("name", ARRIVAL_CASES)
@pytest.mark.parametrize("shoots", [False, True])
def test_arrivals_match_bellhop(name, shoots):
    scene = uw.load_scene(FOLDER / f"{name}.env")
    source = replace(scene.link.source, pattern=PLAIN.pattern if shoots else None)
    link = replace(scene.link, source=source)
    paths = uw.trace(scene.environment, link, frequency_hz=scene.frequency_hz)
    assert unmatched_rows(paths, f"{name}.csv") == 0
    if name != "front":
        tight = {"delay_s": 1e-8, "level_db": 0.001, "phase_deg": 0.001, "counts": True}
        assert unmatched_rows(paths, f"{name}_exact.csv", **tight) == 0


@given(SEEDS)
def test_shooting_finds_what_the_closed_forms_do_over_a_flat_bottom(seed):
    varied, range_m, (source_m, receiver_m) = random_sea(seed)
    profile = varied.profile
    sea = uw.Environment(
        depth_m=100,
        sound_speed=uw.SoundSpeed(depth_m=profile.depth_m.clip(0), speed_mps=profile.speed_mps),
        surface=uw.RoughSurface(rms_height_m=0.01 * (seed % 2)),
    )
    link = uw.Link(range_m=range_m, source_depth_m=source_m, receiver_depth_m=receiver_m)
    closed, shot = (
        uw.trace(sea, each, frequency_hz=20e3) for each in (link, replace(link, source=PLAIN))
    )
    assert unshared_power(closed, shot, delay_s=1e-9, gain=1e-4) < 1e-4
    assert unshared_power(shot, closed, delay_s=1e-9, gain=1e-4) < 1e-4


@given(SEEDS)
def test_ends_can_be_swapped(seed):
    # A point source's sea is turned about the source, so only a line source sees the same one.
    sea, range_m, ends_m = random_sea(seed)
    bed, top, speed = sea.bathymetry, sea.altimetry, sea.sound_speed
    mirrored = uw.Environment(
        depth_m=replace(bed, depth_m=bed.depth_m[::-1]),
        surface_depth_m=replace(top, depth_m=top.depth_m[::-1]),
        sound_speed=replace(speed, speed_mps=speed.speed_mps[:, ::-1]),
    )
    line = uw.Source(line=True, fan_deg=(-180, 180))
    out, back = (
        uw.trace(
            water,
            uw.Link(range_m=range_m, source_depth_m=a, receiver_depth_m=b, source=line),
            frequency_hz=50e3,
        )
        for water, (a, b) in [(sea, ends_m), (mirrored, ends_m[::-1])]
    )
    assert unshared_power(out, back, delay_s=1e-6, gain=0.02) < 0.01
    assert unshared_power(back, out, delay_s=1e-6, gain=0.02) < 0.01


@given(SEEDS)
def test_no_ray_leaves_the_water_and_eigenrays_end_at_the_receiver(seed):
    sea, range_m, (source_m, receiver_m) = random_sea(seed)
    sea = replace(sea, depth_m=replace(sea.bathymetry, smooth=bool(seed % 2)))
    link = uw.Link(range_m=range_m, source_depth_m=source_m, receiver_depth_m=receiver_m)
    scene = uw.Scene(environment=sea, link=link, frequency_hz=5e3)
    paths = uw.trace(sea, link, frequency_hz=5e3, dynamic_range_db=20)
    eigenrays = uw.trace_eigenrays(scene, paths)
    for rays in uw.trace_rays(scene, launch_deg=np.linspace(-90, 90, 19)), eigenrays:
        for along_m, down_m in zip(rays.range_m, rays.depth_m, strict=True):
            assert (down_m <= sea.bathymetry.at(along_m) + 1e-6).all()
            assert (down_m >= sea.altimetry.at(along_m) - 1e-6).all()
    for along_m, down_m in zip(eigenrays.range_m, eigenrays.depth_m, strict=True):
        assert (along_m[-1], down_m[-1]) == pytest.approx((range_m, receiver_m), abs=0.3)


def test_rays_in_munks_channel_follow_the_ray_equations():
    def munk(depth_m):
        x = 2 * (depth_m - 1300) / 1300
        return 1500 * (1 + 0.00737 * (x + np.expm1(-x))), 1500 * 0.00737 * -np.expm1(-x) / 650

    def rates(_, ray):
        (speed, gradient), angle = munk(ray[0]), ray[1]
        return np.tan(angle), -gradient / speed, 1 / (speed * np.cos(angle))

    scene = uw.load_scene("munk")
    paths = uw.trace(scene.environment, scene.link, frequency_hz=5000)
    refracted = paths[paths.surface_bounces + paths.bottom_bounces == 0]
    assert len(refracted) >= 2
    for angle, delay_s in zip(np.radians(refracted.launch_deg), refracted.delay_s, strict=True):
        depth_m, arrival, time_s = solve_ivp(
            rates, (0, 1e5), (1000, angle, 0), rtol=1e-11, atol=1e-11
        ).y[:, -1]
        assert depth_m == pytest.approx(800, abs=0.5)
        assert time_s + (800 - depth_m) * np.sin(arrival) / 1504 == pytest.approx(delay_s, abs=5e-6)


def test_rigid_wedge_has_the_images_on_a_circle():
    # 30 degrees, with its apex 400 m from the source. Some paths climb past and come back.
    wedge = np.pi / 6
    bed = uw.Relief(range_m=[-4000, 400], depth_m=[4400 * np.tan(wedge), 0])
    sea = uw.Environment(depth_m=bed, seabed=uw.RIGID, absorption=None)
    line = uw.Source(line=True, fan_deg=(-180, 180))
    link = uw.Link(range_m=200, source_depth_m=90, receiver_depth_m=40, source=line)
    paths = uw.trace(sea, link, frequency_hz=1000)

    turns = np.exp(2j * wedge * np.arange(6))
    images = np.r_[(400 + 90j) * turns, (400 - 90j) * turns]
    signs = np.r_[(-1) ** np.arange(6), -((-1) ** np.arange(6))]
    length_m = abs(images - (200 + 40j))
    order = np.argsort(length_m)
    np.testing.assert_allclose(paths.delay_s, length_m[order] / 1500, atol=1e-9)
    np.testing.assert_allclose(paths.gain, (signs / np.sqrt(length_m))[order], rtol=1e-6)
    assert (abs(paths.arrival_deg) > 90).any()


def echo(grazing_deg, **sides):
    """Return the reflection coefficient of the one boundary that is given."""
    sea = uw.Environment(
        depth_m=100, absorption=None, **{"seabed": MATCHED, "surface": MATCHED} | sides
    )
    range_m = 100 / np.tan(np.radians(grazing_deg))
    link = uw.Link(range_m=range_m, source_depth_m=50, receiver_depth_m=50)
    paths = uw.trace(sea, link, frequency_hz=1000, dynamic_range_db=100)
    return paths.gain[1] * paths.length_m[1]


@pytest.mark.parametrize("grazing_deg", [10, 35, 55, 70, 85])
@pytest.mark.parametrize("side", ["seabed", "surface"])
def test_elastic_half_space_meets_its_boundary_conditions(grazing_deg, side):
    along = np.cos(np.radians(grazing_deg)) / 1500
    water, p, s = (np.conj(np.sqrt(c**-2 - along**2 + 0j)) for c in (1500, 3500, 1800))
    rigidity, bend = 2400 * 1800**2, s**2 - along**2
    # Unknown: the potentials of the echo and the two refracted waves. The rows match normal
    # motion and normal stress, and make the shear stress zero.
    conditions = [
        [water, p, along],
        [-1000, rigidity * bend, 2 * rigidity * along * s],
        [0, 2 * along * p, -bend],
    ]
    expected = np.linalg.solve(conditions, [water, 1000, 0])[0]
    rock = uw.Seabed(speed_mps=3500, density_kg_m3=2400, shear_speed_mps=1800)
    assert echo(grazing_deg, **{side: rock}) == pytest.approx(expected, abs=1e-6)


def test_other_boundaries():
    table = uw.ReflectionTable(grazing_deg=[0, 60], magnitude=[1, 0.4], phase_deg=[180, 0])
    rough = uw.RoughSurface.from_wind(wind_speed_mps=5)
    assert 4 * rough.rms_height_m == pytest.approx(0.21 * 25 / 9.81, rel=0.01)
    rayleigh_parameter = 2 * (2 * np.pi / 1.5) * rough.rms_height_m * 0.5
    assert echo(30, surface=rough) == pytest.approx(-np.exp(-(rayleigh_parameter**2) / 2))
    assert echo(30, seabed=table) == pytest.approx(0.7j)
    assert echo(30, seabed=uw.VACUUM) == pytest.approx(-1)
    assert echo(30, surface=uw.RIGID) == pytest.approx(1)


@pytest.mark.parametrize("seabed", [uw.RIGID, uw.VACUUM])
def test_closed_forms_know_ideal_seabeds(seabed):
    sea = uw.Environment(depth_m=50, seabed=seabed, absorption=None)
    link = uw.Link(range_m=300, source_depth_m=10, receiver_depth_m=30)
    paths = uw.trace(sea, link, frequency_hz=1000, max_launch_deg=60)
    signs = (-1.0) ** paths.surface_bounces * float(seabed.value) ** paths.bottom_bounces
    np.testing.assert_allclose(paths.gain, signs / paths.length_m)
    assert len(paths) == 20  # The images within 300 tan(60) m of the receiver's depth.


def test_pattern_and_loss_profile_weigh_each_path():
    sea = uw.Environment(depth_m=100, absorption=None)
    link = uw.Link(range_m=500, source_depth_m=30, receiver_depth_m=70)
    plain = uw.trace(sea, link, frequency_hz=2000, max_launch_deg=30)
    pattern = uw.BeamPattern(angle_deg=[-30, 0, 30], level_db=[-10, 6, 0])
    loss = uw.LossProfile(depth_m=[0, 100], db_per_km=[0, 4], frequency_hz=1000)
    link = replace(link, source=uw.Source(fan_deg=(-30, 30), pattern=pattern))
    shaped = uw.trace(replace(sea, loss_profile=loss), link, frequency_hz=2000)
    ratio = shaped.gain / plain.gain / pattern.at(plain.launch_deg)
    assert ratio[0] == pytest.approx(10 ** (-4 * plain.length_m[0] / 1000 / 20))
    np.testing.assert_allclose(ratio.imag, 0, atol=1e-6)


@pytest.mark.parametrize("depth_m", [90, uw.Relief(range_m=[0, 900], depth_m=[90, 60])])
def test_a_grid_is_its_links_one_by_one(depth_m):
    sea = uw.Environment(depth_m=depth_m)
    grid = uw.Link.grid(
        range_m=np.linspace(0, 900, 10), source_depth_m=[20, 50], receiver_depth_m=np.r_[0:100:9]
    )
    paths = uw.trace(sea, grid, frequency_hz=4000)
    sources_m, ranges_m, depths_m = grid.positions()
    is_wet = (depths_m <= sea.bathymetry.at(ranges_m)) & (ranges_m > 0)
    assert paths.unreached == np.flatnonzero(~is_wet).tolist()
    for index in np.flatnonzero(is_wet & (depths_m > 0))[::23]:
        link = uw.Link(
            range_m=ranges_m[index],
            source_depth_m=sources_m[index],
            receiver_depth_m=depths_m[index],
        )
        alone = uw.trace(sea, link, frequency_hz=4000)
        assert unshared_power(alone, paths.for_receiver(index), delay_s=1e-9, gain=1e-5) < 1e-6
    at_surface = paths.for_receiver(60)
    assert abs(at_surface.frequency_response(4000)[0]) < 1e-3 * abs(at_surface.gain).max()


def test_a_batch_of_slopes_is_its_scenes_one_by_one():
    profile = uw.SoundSpeed(depth_m=[0, 15, 90], speed_mps=[1520, 1505, 1500])
    slopes_deg = np.array([-2, 0, 1.5])
    scenes = SceneBatch(
        range_m=900,
        source_depth_m=30,
        receiver_depth_m=20,
        water_depth_m=60,
        profile_depth_m=profile.depth_m,
        profile_speed_mps=profile.speed_mps,
        seabed_speed_mps=1650,
        seabed_density_kg_m3=1900,
        seabed_attenuation_db_per_wavelength=0.8,
        seabed_slope_deg=slopes_deg,
    )
    batch = propagation_model("rays").batch_arrivals(scenes, frequency_hz=9000, dynamic_range_db=40)
    link = uw.Link(range_m=900, source_depth_m=30, receiver_depth_m=20)
    for index, far_m in enumerate(60 + 900 * np.tan(np.radians(slopes_deg))):
        bed = uw.Relief(range_m=[0, 900], depth_m=[60, far_m])
        sea = uw.Environment(depth_m=bed, sound_speed=profile)
        alone = uw.trace(sea, link, frequency_hz=9000, dynamic_range_db=40)
        np.testing.assert_allclose(batch.for_receiver(index).gain, alone.gain, rtol=1e-5)
    with pytest.raises(ValueError, match="under the sloping seabed"):
        propagation_model("rays").batch_arrivals(
            replace(scenes, seabed_slope_deg=-3), frequency_hz=9000, dynamic_range_db=40
        )


def test_tank_has_every_image_that_is_strong_enough():
    wall = uw.Seabed(speed_mps=1500, density_kg_m3=3000)  # It reflects a half at every angle.
    tank = uw.Tank(length_m=9, width_m=4, source_x_m=2, source_y_m=1, bearing_deg=20, walls=wall)
    sea = uw.Environment(depth_m=2, seabed=wall, absorption=None, tank=tank)
    link = uw.Link(range_m=5, source_depth_m=0.7, receiver_depth_m=1.2, closing_speed_mps=1)
    paths = uw.trace(sea, link, frequency_hz=20e3, dynamic_range_db=50)

    def mirrored(size, source, receiver, near, far):
        pairs, is_flipped = np.meshgrid(np.arange(-9, 10), [0, 1])
        images = 2 * size * pairs + np.where(is_flipped, -source, source)
        return (receiver - images).ravel(), (
            near ** abs(pairs - is_flipped) * far ** abs(pairs)
        ).ravel()

    way = np.exp(1j * np.radians(20))
    x, gx = mirrored(9, 2, 2 + 5 * way.real, 0.5, 0.5)
    y, gy = mirrored(4, 1, 1 + 5 * way.imag, 0.5, 0.5)
    z, gz = mirrored(2, 0.7, 1.2, -1.0, 0.5)
    x, y, z = np.meshgrid(x, y, z, indexing="ij")
    length_m = np.sqrt(x**2 + y**2 + z**2)
    gain = np.einsum("i,j,k->ijk", gx, gy, gz) / length_m
    kept = abs(gain) >= abs(gain).max() * 10**-2.5
    order = np.argsort(length_m[kept])
    np.testing.assert_allclose(paths.delay_s, length_m[kept][order] / 1500)
    np.testing.assert_allclose(paths.gain, gain[kept][order])
    doppler = (x * way.real + y * way.imag) / length_m / 1500
    np.testing.assert_allclose(paths.doppler, doppler[kept][order], atol=1e-12)
    with pytest.raises(ValueError, match="outside the tank"):
        uw.trace(sea, replace(link, range_m=8), frequency_hz=20e3)


def test_what_is_too_large_or_dry_is_refused():
    sea = uw.Environment(depth_m=uw.Relief(range_m=[0, 1000], depth_m=[20, 10]))
    for link, cause in [
        (uw.Link(range_m=1e6, source_depth_m=5, receiver_depth_m=5), "50,000 water depths"),
        (uw.Link(range_m=500, source_depth_m=5, receiver_depth_m=16), "16 m is under .* at 15 m"),
    ]:
        with pytest.raises(ValueError, match=cause):
            uw.trace(sea, link, frequency_hz=1000)
    with pytest.raises(ValueError, match="number of receivers"):
        uw.Link.grid(range_m=np.r_[1:1e4], source_depth_m=5, receiver_depth_m=np.r_[1:1e4])
