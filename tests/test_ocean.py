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
