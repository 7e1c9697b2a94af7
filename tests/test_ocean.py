import gsw
import numpy as np
import pytest

import uwasim as uw


def test_mackenzie_agrees_with_teos_10_across_its_range():
    t, s, z = np.meshgrid([2, 12, 25], [30, 35, 38], [0, 100, 1000])
    expected = gsw.sound_speed_t_exact(gsw.SR_from_SP(s), t, gsw.p_from_z(-z, 45))
    actual = uw.mackenzie_speed_mps(temperature_c=t, salinity_ppt=s, depth_m=z)
    np.testing.assert_allclose(actual, expected, atol=0.6)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (
            lambda: uw.mackenzie_speed_mps(temperature_c=35, salinity_ppt=10, depth_m=0),
            "temperature_c",
        ),
        (lambda: uw.SoundSpeed(depth_m=[0, 20, 10], speed_mps=[1500] * 3), "10 m follows 20 m"),
        (lambda: uw.SoundSpeed(depth_m=[0, 20], speed_mps=[1500, np.nan]), r"speed_mps\[1\]"),
        (lambda: uw.SoundSpeed(depth_m=[0, 20], speed_mps=[1.5, 1.49]), "speed_mps"),
        (lambda: uw.SoundSpeed(depth_m=[0, 20], speed_mps=[1500]), "2 depths but 1 speeds"),
        (lambda: uw.Seabed(speed_mps=1650, density_kg_m3=1.9), "density_kg_m3"),
        (lambda: uw.Seabed.named("custard"), "clay, silt, sand"),
        (lambda: uw.Link(range_m=0, source_depth_m=1, receiver_depth_m=2), "range_m"),
        (lambda: uw.Link(range_m=9, source_depth_m=-1, receiver_depth_m=2), "source_depth_m"),
        (lambda: uw.Link(range_m=[8, 9], source_depth_m=1, receiver_depth_m=[1, 2, 3]), "2 ranges"),
        (
            lambda: uw.Environment(
                depth_m=80, sound_speed=uw.SoundSpeed(depth_m=[0, 20], speed_mps=[1500, 1490])
            ),
            "ends at 20 m, above the seabed at 80 m",
        ),
    ],
)
def test_impossible_values_name_their_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_francois_garrison_agrees_with_ainslie_and_mccolm():
    f, (t, s, z, ph) = np.geomspace(0.1, 1000, 30), (12, 33, 0.5, 8.1)
    boric, sulphate = 0.78 * np.sqrt(s / 35) * np.exp(t / 26), 42 * np.exp(t / 17)
    expected = 0.106 * boric * f**2 / (f**2 + boric**2) * np.exp((ph - 8) / 0.56)
    strength = 0.52 * (1 + t / 43) * s / 35 * np.exp(-z / 6)
    expected += strength * sulphate * f**2 / (f**2 + sulphate**2)
    expected += 0.00049 * f**2 * np.exp(-t / 27 - z / 17)
    model = uw.FrancoisGarrison(temperature_c=t, salinity_ppt=s, depth_m=1000 * z, ph=ph)
    np.testing.assert_allclose(model(1000 * f), expected, rtol=0.1)


def test_curved_profiles_pass_through_their_points_in_their_own_ways():
    points = {"depth_m": [0, 10, 20, 100], "speed_mps": [1520, 1520, 1490, 1489]}
    between_m = np.linspace(0, 100, 201)
    spline, pchip, n2 = (
        uw.CurvedSoundSpeed(**points, interpolation=kind).at(between_m)
        for kind in ("spline", "pchip", "n2")
    )
    cubic = np.polyfit(points["depth_m"], points["speed_mps"], 3)
    np.testing.assert_allclose(spline, np.polyval(cubic, between_m))
    assert (np.diff(pchip) <= 1e-9).all()
    slowness_squared = np.interp(between_m, points["depth_m"], np.power(points["speed_mps"], -2.0))
    np.testing.assert_allclose(n2, slowness_squared**-0.5, atol=1e-3)
