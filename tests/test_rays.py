from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_cases import CASES, FOLDER, scene_of
from scipy.special import airy
from shooting import shoot

import uwasim as uw


def link(range_m, source_m, receiver_m, **motion):
    return uw.Link(range_m=range_m, source_depth_m=source_m, receiver_depth_m=receiver_m, **motion)


def sea(depth_m, speed_mps, **others):
    profile = uw.SoundSpeed(depth_m=depth_m, speed_mps=speed_mps)
    return uw.Environment(depth_m=depth_m[-1], sound_speed=profile, **others)


def unbounced(paths):
    return paths[(paths.surface_bounces == 0) & (paths.bottom_bounces == 0)]


@pytest.mark.parametrize("name", CASES)
def test_reference_case_has_no_path_missing_or_extra(name):
    case = CASES[name]
    table = np.genfromtxt(FOLDER / f"{name}_exact.csv", delimiter=",", names=True)
    traced = uw.trace(
        *scene_of(case),
        frequency_hz=case["frequency_hz"],
        dynamic_range_db=30,
        max_launch_deg=case["launch_fan_deg"][1],
    )
    for receiver in range(traced.receivers):
        rows = table[table["receiver"] == receiver]
        rows = np.sort(
            rows[rows["amplitude"] >= rows["amplitude"].max() / 10**1.5], order="launch_deg"
        )
        paths = traced.for_receiver(receiver)
        paths = paths[np.argsort(paths.launch_deg)]
        for column in "surface_bounces", "bottom_bounces", "caustics":
            np.testing.assert_array_equal(getattr(paths, column), rows[column])
        for column, tolerance in ("delay_s", 1e-8), ("launch_deg", 1e-5), ("arrival_deg", 1e-5):
            np.testing.assert_allclose(getattr(paths, column), rows[column], rtol=0, atol=tolerance)
        ratio = paths.gain / (rows["amplitude"] * np.exp(1j * np.radians(rows["phase_deg"])))
        assert abs(20 * np.log10(abs(ratio))).max() < (0.03 if name == "munk" else 0.01)
        assert abs(np.angle(ratio, deg=True)).max() < 0.05


@pytest.mark.parametrize("seed", range(12))
def test_profiles_of_several_ducts_agree_with_a_shot_fan(seed):
    rng = np.random.default_rng(seed)
    depth_m = np.cumsum([0, *rng.uniform(5, 40, rng.integers(2, 9))])
    speed_mps = 1500 + rng.uniform(-8, 8, depth_m.size)
    source_m, receiver_m = rng.uniform(0, depth_m[-1], 2)
    range_m = rng.uniform(500, 4000)
    mirror = uw.Seabed(speed_mps=1e9, density_kg_m3=1e12)
    paths = uw.trace(
        sea(depth_m, speed_mps, seabed=mirror, absorption=None),
        link(range_m, source_m, receiver_m),
        frequency_hz=1e9,
        dynamic_range_db=200,
        max_launch_deg=25,
    )

    def fan(launch_rad):
        return shoot(depth_m, speed_mps, source_m, range_m, launch_rad)

    # Each traced ray arrives, with the spreading of its neighbours.
    launch_rad = np.radians(paths.launch_deg)
    paths, everything = paths[abs(paths.gain) * range_m > 0.03], launch_rad
    launch_rad = np.radians(paths.launch_deg)
    final_m, time_s, arrival_rad, surface, bottom = fan(launch_rad)
    np.testing.assert_allclose(final_m, receiver_m, atol=1e-3)
    np.testing.assert_allclose(time_s, paths.delay_s, rtol=0, atol=1e-8)
    np.testing.assert_array_equal([surface, bottom], [paths.surface_bounces, paths.bottom_bounces])
    opening = (fan(launch_rad + 1e-8)[0] - fan(launch_rad - 1e-8)[0]) / 2e-8
    source_mps, receiver_mps = np.interp([source_m, receiver_m], depth_m, speed_mps)
    power = (
        receiver_mps
        / source_mps
        * np.cos(launch_rad)
        / (range_m * abs(opening) * np.cos(arrival_rad))
    )
    np.testing.assert_allclose(abs(paths.gain) ** 2, power, rtol=0.01)
    # Bounces and caustics each turn the tube over.
    np.testing.assert_array_equal(np.sign(opening), (-1) ** (surface + bottom + paths.caustics))

    # Each crossing of the receiver's depth by a continuous part of the fan was traced.
    angles = np.radians(np.linspace(-25, 25, 20_000))
    miss_m = fan(angles)[0] - receiver_m
    crossings = np.flatnonzero((miss_m[1:] * miss_m[:-1] < 0) & (abs(np.diff(miss_m)) < 0.5))
    assert crossings.size > 0
    for index in crossings:
        assert ((everything >= angles[index]) & (everything <= angles[index + 1])).any()


def test_constant_speed_gives_the_sum_over_images():
    water_m, source_m, receiver_m, range_m, frequency_hz = 30, 7, 19, 200, 3000
    wavenumber = 2 * np.pi * frequency_hz / 1500
    cycle = np.arange(-60, 61)
    expected = 0
    for sign, bottom_bounces, surface_bounces in (
        (1, abs(cycle), abs(cycle)),
        (-1, abs(cycle), abs(cycle - 1)),
    ):
        height_m = 2 * water_m * cycle + sign * source_m - receiver_m
        length_m = np.hypot(range_m, height_m)
        sine = 1.9 * abs(height_m) / length_m
        into_bed = np.conj(np.sqrt((1500 / 1650) ** 2 - (range_m / length_m) ** 2 + 0j))
        echoes = (-1) ** surface_bounces * ((sine - into_bed) / (sine + into_bed)) ** bottom_bounces
        expected += np.sum(echoes * np.exp(-1j * wavenumber * length_m) / length_m)

    bed = uw.Seabed(speed_mps=1650, density_kg_m3=1900)
    paths = uw.trace(
        uw.Environment(depth_m=water_m, seabed=bed, absorption=None),
        link(range_m, source_m, receiver_m),
        frequency_hz=frequency_hz,
        dynamic_range_db=160,
    )
    np.testing.assert_allclose(paths.frequency_response(frequency_hz), expected, rtol=1e-6)


@given(
    speeds=st.lists(st.sampled_from([1480.0, 1490.0, 1500.0, 1500.001]), min_size=5, max_size=5),
    ends=st.tuples(*[st.sampled_from([0, 10, 20, 33.3, 40, 40 + 1e-9, 80])] * 2),
    range_m=st.sampled_from([0.01, 150, 1234, 9000]),
)
def test_ends_on_nodes_and_equal_speeds_give_finite_reciprocal_paths(speeds, ends, range_m):
    water = sea([0, 10, 40, 60, 80], speeds)
    there = uw.trace(water, link(range_m, *ends), frequency_hz=5000)
    back = uw.trace(water, link(range_m, *ends[::-1]), frequency_hz=5000)
    assert there.delay_s.min() >= range_m / max(speeds) * (1 - 1e-9)
    assert abs(there.gain).max() < 100 / range_m
    np.testing.assert_allclose(
        there.frequency_response(5000), back.frequency_response(5000), atol=1e-6 / range_m
    )


def test_a_weak_seabed_at_one_angle_does_not_end_the_search():
    mud = uw.Environment(depth_m=20, seabed=uw.Seabed(speed_mps=1450, density_kg_m3=1400))
    for range_m in np.linspace(50, 400, 30):
        deep = uw.trace(mud, link(range_m, 5, 9), frequency_hz=1000, dynamic_range_db=180)
        usual = uw.trace(mud, link(range_m, 5, 9), frequency_hz=1000, dynamic_range_db=45)
        assert len(usual) == np.sum(abs(deep.gain) >= abs(deep.gain).max() / 10 ** (45 / 20))


def test_gain_at_a_fold_caustic_stops_at_the_airy_peak():
    gradient, surface_mps, frequency_hz, source_m, receiver_m = 0.05, 1500, 2000, 50, 200
    water = sea([0, 2000], [surface_mps, surface_mps + 2000 * gradient], absorption=None)
    ends_mps = surface_mps + gradient * np.array([source_m, receiver_m])
    # Down, one turn, the surface, and down to the receiver.
    turning_mps = np.linspace(ends_mps[1] + 1e-3, 1540, 400_001)
    climb = [np.sqrt(turning_mps**2 - c**2) for c in (surface_mps, *ends_mps)]
    range_m = (2 * climb[0] + climb[1] - climb[2]) / gradient
    fold = range_m.argmin()
    near = slice(fold - 300, fold + 301)
    curvature = 2 * np.polyfit(1 / turning_mps[near] - 1 / turning_mps[fold], range_m[near], 2)[0]
    omega, slowness = 2 * np.pi * frequency_hz, 1 / turning_mps[fold]
    vertical = climb[1][fold] * climb[2][fold] * slowness**2 / ends_mps.prod()
    scale = np.sqrt(omega * slowness / (2 * np.pi * range_m[fold] * vertical))
    peak = scale * 2 * np.pi * (2 / (omega * curvature)) ** (1 / 3) * airy(-1.0188)[0]

    paths = uw.trace(
        water, link(range_m[fold] + 1e-4, source_m, receiver_m), frequency_hz=frequency_hz
    )
    pair = paths[np.argsort(abs(paths.gain))[-2:]]
    np.testing.assert_allclose(abs(pair.gain), peak, rtol=0.01)
    assert sorted(pair.caustics) == [0, 1]


def test_both_ends_on_a_duct_axis_give_a_finite_list():
    paths = uw.trace(
        sea([0, 100, 200], [1510, 1500, 1510]), link(20e3, 100, 100), frequency_hz=1000
    )
    assert 10 < len(unbounced(paths)) < 500
    assert abs(paths.gain).max() < 2 / 20e3


def test_one_arc_has_the_time_and_length_of_a_circle():
    paths = uw.trace(sea([0, 4000], [1500, 2700]), link(6000, 100, 100), frequency_hz=100)
    arc = unbounced(paths)
    half_angle = np.arctan(3000 / (1530 / 0.3))
    np.testing.assert_allclose(arc.length_m, 2 * half_angle * np.hypot(3000, 1530 / 0.3))
    np.testing.assert_allclose(arc.delay_s, 2 / 0.3 * np.arcsinh(0.3 * 3000 / 1530))


def test_munk_profile_has_refracted_rays_at_60_km():
    water, _ = scene_of(CASES["munk"])
    assert len(unbounced(uw.trace(water, link(60e3, 1000, 800), frequency_hz=500))) >= 2


def test_paths_that_arrive_in_pairs_are_both_kept():
    paths = uw.trace(uw.Environment(depth_m=20), link(100, 10, 10), frequency_hz=10e3)
    np.testing.assert_allclose(paths.delay_s[:5] * 1500, np.hypot(100, [0, 20, 20, 40, 40]))


def test_receivers_10_cm_apart_have_their_own_delays():
    paths = uw.trace(uw.Environment(depth_m=100), link(50, 10, [40, 40.1]), frequency_hz=10e3)
    np.testing.assert_allclose(unbounced(paths).delay_s * 1500, np.hypot(50, [30, 30.1]))


def test_many_receivers_outgrow_the_first_table():
    depths = np.linspace(1, 19, 40)
    together = uw.trace(uw.Environment(depth_m=20), link(20e3, 5, depths), frequency_hz=500)
    alone = uw.trace(uw.Environment(depth_m=20), link(20e3, 5, depths[-1]), frequency_hz=500)
    np.testing.assert_array_equal(together.for_receiver(39).gain, alone.gain)


def test_one_ray_is_weaker_at_50_khz_by_thorp():
    low, high = (
        uw.trace(uw.Environment(depth_m=500), link(1000, 200, 200), frequency_hz=f)
        for f in (10e3, 50e3)
    )
    assert 20 * np.log10(abs(low.gain[0] / high.gain[0])) == pytest.approx(17.467 - 1.187, abs=1e-3)


def test_spreading_exponent_follows_each_length():
    water = uw.Environment(depth_m=100, spreading_exponent=1.5)
    paths = uw.trace(water, link(400, 10, 40), frequency_hz=10e3)
    length_m = np.hypot(400, [30, 50])
    expected = [1, -1] * length_m**-0.75 * 10 ** (-1.18703 * length_m / 20e3)
    np.testing.assert_allclose(paths.gain[:2], expected, rtol=1e-6)


def test_doppler_is_the_rate_at_which_delay_shrinks():
    water, still = scene_of(CASES["summer"])
    now, later = (
        uw.trace(
            water, replace(still, range_m=2000 - 1.5 * t, closing_speed_mps=1.5), frequency_hz=8000
        )
        for t in (0, 1e-3)
    )
    np.testing.assert_allclose(now.doppler, (now.delay_s - later.delay_s) / 1e-3, rtol=1e-3)


def test_profile_deeper_than_the_seabed_is_cut():
    cut = replace(sea([0, 100], [1500, 1480]), depth_m=50)
    a, b = (
        uw.trace(w, link(900, 9, 30), frequency_hz=5e3) for w in (cut, sea([0, 50], [1500, 1490]))
    )
    np.testing.assert_allclose(a.gain, b.gain)


def test_receiver_in_a_shadow_is_reported():
    matched = uw.Seabed(speed_mps=1480, density_kg_m3=1000)
    water = sea([0, 100], [1520, 1480], seabed=matched)
    with pytest.warns(uw.UnreachedWarning, match=r"\[1\]"):
        paths = uw.trace(water, link([100, 5000], 10, 20), frequency_hz=5000)
    assert paths.unreached == paths.to_xarray().attrs["unreached"] == [1]
    with pytest.raises(ValueError, match="no path reaches"):
        uw.propagate(uw.Signal(np.ones(8), 1000, 5000), paths)


def test_source_under_the_seabed_names_both_depths():
    with pytest.raises(ValueError, match="source at 50 m is under the seabed at 20 m"):
        uw.trace(uw.Environment(depth_m=20), link(100, 50, 5), frequency_hz=1000)


def test_endless_echoes_are_refused():
    rigid = uw.Environment(
        depth_m=1, seabed=uw.Seabed(speed_mps=1e9, density_kg_m3=1e12), absorption=None
    )
    with pytest.raises(ValueError, match="more than 65,536 paths"):
        uw.trace(rigid, link(1000, 0.3, 0.6), frequency_hz=1000)
