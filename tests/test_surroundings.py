"""Recipes with slopes, tanks, arrays, changing channels, ocean noise and measured channels."""

import numpy as np
import pytest

import modsets
import uwasim as uw
from modsets.synthesis.batch import Batch
from modsets.synthesis.synthesizer import Synthesizer

TONE = {"modulations": "bpsk", "bandwidth_hz": 2, "offset_hz": 0, "closing_speed_mps": 0}


def examples(name, count, first=0, **settings):
    batch = Batch(Synthesizer(modsets.load_recipe(name, **settings), 0), first, count)
    return *batch.frames(0, count - first, keep_clean=True), batch.labels()


def in_band_power(rows, labels, rate_hz):
    offset_hz = np.fft.fftfreq(rows.shape[-1], 1 / rate_hz) - labels["center_hz"][:, None]
    inside = abs(offset_hz) <= labels["bandwidth_hz"][:, None] / 2
    spectra = abs(np.fft.fft(rows, norm="forward").reshape(len(rows), -1, rows.shape[-1])) ** 2
    return np.sum(spectra.mean(axis=1) * inside, axis=1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("open-sea", {}),
        ("open-sea", {"hydrophones": 3, "noise": "white,impulsive,shrimp"}),
        ("pool", {"samples": 1024, "dynamic_range_db": 20}),
        ("harbour", {"samples": 1024, "seabed_slope_deg": [-1, 3]}),
    ],
)
def test_examples_have_their_snr_and_do_not_depend_on_their_batch(name, settings):
    noisy, clean, labels = examples(name, 12, **settings)
    np.testing.assert_allclose(examples(name, 9, 4, **settings)[0], noisy[4:9], atol=1e-3)
    np.testing.assert_allclose(np.mean(abs(noisy.reshape(12, -1)) ** 2, axis=1), 1, rtol=1e-4)
    noise = in_band_power(noisy - clean, labels, modsets.load_recipe(name).sample_rate_hz)
    snr_db = 10 * np.log10(np.mean(abs(clean.reshape(12, -1)) ** 2, axis=1) / noise)
    np.testing.assert_allclose(snr_db, labels["snr_db"], atol=0.01)


def test_an_arrays_store_holds_what_each_hydrophone_hears(tmp_path):
    settings = TONE | {"samples": 4096, "hydrophones": 4, "snr_db": 60, "per_class": 3}
    store = modsets.generate("harbour", tmp_path / "a", **settings)
    dataset = modsets.open_dataset(store)
    assert dataset.iq.dims == ("example", "hydrophone", "sample")
    row = dataset.isel(example=1)
    sea = uw.Environment(
        depth_m=float(row.water_depth_m),
        sound_speed=float(
            uw.mackenzie_speed_mps(
                temperature_c=row.temperature_c, salinity_ppt=row.salinity_ppt, depth_m=0
            )
        ),
        seabed=uw.Seabed(
            speed_mps=float(row.seabed_speed_mps),
            density_kg_m3=float(row.seabed_density_kg_m3),
            attenuation_db_per_wavelength=0.8,
        ),
    )
    link = uw.Link(
        range_m=float(row.range_m),
        source_depth_m=float(row.source_depth_m),
        receiver_depth_m=float(row.receiver_depth_m) + 0.5 * np.arange(4),
    )
    expected = uw.trace(sea, link, frequency_hz=11e3, dynamic_range_db=30).frequency_response(11e3)[
        :, 0
    ]
    heard = np.linalg.svd(row.iq.values, full_matrices=False)[0][:, 0]
    assert abs(np.vdot(heard, expected)) / np.linalg.norm(expected) > 0.999
    assert modsets.describe(store)["hydrophones"] == 4
    assert modsets.plot(store).axes
    modsets.generate("harbour", store, seed=1, overwrite=True, **settings)


def test_the_pool_has_the_echo_of_its_side_wall_at_the_speed_of_fresh_water(tmp_path):
    fixed = {"temperature_c": 20, "range_m": 6, "tank_source_y_m": 2, "modulations": "bpsk"}
    store = modsets.generate("pool", tmp_path / "a", samples=256, snr_db=0, per_class=1, **fixed)
    delay_s = modsets.example_paths(modsets.open_dataset(store), 0).delay_s
    for length_m in 6, np.hypot(6, 2 * 2):
        assert abs(delay_s / (length_m / 1482.35) - 1).min() < 1e-4


def test_a_slope_moves_the_seabeds_echo_to_its_mirror_image(tmp_path):
    fixed = {"water_depth_m": 10, "source_depth_m": 5, "receiver_depth_m": 5, "range_m": 60}
    store = modsets.generate(
        "harbour", tmp_path / "a", samples=256, snr_db=0, per_class=1, seabed_slope_deg=3, **fixed
    )
    paths = modsets.example_paths(modsets.open_dataset(store), 0)
    normal = np.array([-np.sin(np.radians(3)), np.cos(np.radians(3))])
    image = np.array([0, 5]) + 2 * 5 * normal[1] * normal
    once = paths[(paths.bottom_bounces == 1) & (paths.surface_bounces == 0)]
    assert once.length_m == pytest.approx([np.linalg.norm(image - [60, 5])], rel=1e-6)


def test_waves_and_fading_make_a_narrow_band_wander():
    def wander(name):
        clean = examples(
            name, 16, noise="none", **TONE | {"modulations": "2fsk", "bandwidth_hz": 3}
        )[1]
        return np.median(abs(clean).std(axis=1) / abs(clean).mean(axis=1))

    assert wander("open-sea") > 0.15 > 0.05 > wander("shallow-sea")


def test_a_ship_is_heard_from_above_by_a_deep_array():
    deep = {
        "water_depth_m": 100,
        "receiver_depth_m": 60,
        "hydrophones": 2,
        "hydrophone_spacing_m": 0.02,
    }
    ship = {
        "noise": "ship",
        "ship_closest_m": 100,
        "ship_closest_s": 0,
        "wind_mps": 0,
        "samples": 1024,
    }
    noisy, clean, _ = examples("harbour", 6, **deep, **ship)
    upper, lower = (noisy - clean).swapaxes(0, 1)
    lag_s = np.angle(np.vdot(lower, upper)) / (2 * np.pi * 11e3)
    assert lag_s == pytest.approx(0.02 * 60 / 100 / 1500, rel=0.05)


def test_a_source_level_gives_the_snr_of_the_sonar_equation():
    # So deep that there is one path: SNR = SL - 20 log r - absorption - (NL + 10 log B).
    deep = {"water_depth_m": 4000, "source_depth_m": 2000, "receiver_depth_m": 2000, "range_m": 100}
    calm = {"noise": "ocean", "wind_mps": 10, "shipping": 0.5, "offset_hz": 0, "bandwidth_hz": 600}
    labels = examples("harbour", 6, source_level_db=140, dynamic_range_db=20, **deep, **calm)[2]
    noise_db = uw.OceanNoise(wind_mps=10).level_db(11e3) + 10 * np.log10(600)
    np.testing.assert_allclose(labels["snr_db"], 140 - 40 - 0.14 - noise_db, atol=0.2)


def test_a_measured_channel_is_replayed_and_no_stretch_of_it_is_in_two_splits(tmp_path):
    taps = np.zeros((2, 301, 40), np.complex64)
    taps[:, :, 5] = np.exp(2j * np.pi * np.outer([1, -1], np.arange(301) / 10))  # ±1 Hz
    rates = {"delay_rate_hz": 3000, "time_rate_hz": 10, "carrier_hz": 11_200}
    uw.write_channel(tmp_path / "c.mat", uw.ImpulseResponse(taps=taps, **rates))
    settings = {"samples": 2000, "modulations": "bpsk", "snr_db": 20, "channel": tmp_path / "c.mat"}
    _, clean, labels = examples("harbour", 40, **settings)
    doubled_hz = np.fft.fftfreq(8000, 1 / 2000)[abs(np.fft.fft(clean**2, 8000)).argmax(axis=1)]
    shift_hz = doubled_hz / 2 - labels["offset_hz"]
    np.testing.assert_allclose(shift_hz, 1 - 2 * labels["channel_hydrophone"], atol=0.1)
    train, validation, test = (
        labels["channel_start_s"][labels["split"] == name]
        for name in ("train", "validation", "test")
    )
    assert train.max() + 1.2 < validation.min() <= validation.max() < test.min() - 1.2
    with pytest.raises(ValueError, match="was measured from 9700 to 12700 Hz"):
        examples("harbour", 1, **settings, carrier_hz=9000)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("harbour", {"seabed_slope_deg": -10}, "leaves no water"),
        ("harbour", {"seabed_slope_deg": -3}, "receiver at 6 m would be under the seabed"),
        ("harbour", {"hydrophones": 8}, "receiver at 9.5 m would be under the seabed"),
        ("harbour", {"waves": True, "wind_mps": 20}, "too high for 9 m of water"),
        ("harbour", {"source_level_db": 150}, "noise at its true level"),
        ("pool", {"range_m": 20}, "beyond the tank's length"),
    ],
)
def test_impossible_surroundings_are_refused(name, settings, message):
    with pytest.raises(ValueError, match=message):
        modsets.load_recipe(name, **settings)


def test_a_folder_named_like_a_kind_of_noise_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shrimp").mkdir()
    with pytest.raises(ValueError, match=r"write \./shrimp"):
        modsets.generate(noise="shrimp")
