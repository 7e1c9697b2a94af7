"""What is in a store's frames and labels."""

import numpy as np
import pytest
import soundfile
from measures import band_power, error_db

import modsets
import uwasim as uw
from modsets.synthesis.rng import payload_bytes


@pytest.fixture
def make(tmp_path):
    def generate(recipe="shallow-sea", **settings):
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}.zarr"
        return modsets.open_dataset(
            modsets.generate(recipe, out, keep_clean=True, **settings)
        ).load()

    return generate


@pytest.fixture
def recordings(tmp_path):
    """Each has its own tone, which marks it in any frame."""
    (tmp_path / "noise").mkdir()
    t = np.arange(36_000) / 48_000
    for n in range(7):
        hiss = np.random.default_rng(n).normal(size=t.size)
        soundfile.write(
            tmp_path / f"noise/{n}.wav",
            (hiss + np.cos(2 * np.pi * (10_500 + 500 * n) * t)) / 9,
            48_000,
        )
    return tmp_path / "noise"


def assert_labelled_snr_and_unit_power(dataset):
    np.testing.assert_allclose(np.mean(abs(dataset.iq.values) ** 2, axis=1), 1, rtol=1e-5)
    columns = (dataset[name].values for name in ("iq", "iq_clean", "center_hz", "bandwidth_hz"))
    measured = [
        np.mean(abs(clean) ** 2) / band_power(iq - clean, dataset.sample_rate_hz, *band)
        for iq, clean, *band in zip(*columns, strict=True)
    ]
    np.testing.assert_allclose(10 * np.log10(measured), dataset.snr_db, atol=1e-3)


@pytest.mark.parametrize("recipe", ["harbour", "harbour-rough", "shallow-sea"])
@pytest.mark.parametrize("samples", [100, 4096])
def test_every_example_has_its_labelled_snr(make, recordings, recipe, samples):
    dataset = make(recipe, per_class=3, samples=samples, noise=["white", "impulsive", recordings])
    assert set(dataset.noise_kind.values) == {"white", "impulsive", "recorded"}
    assert_labelled_snr_and_unit_power(dataset)


def test_detection_frames_of_noise_hold_no_signal_and_the_same_power(make, recordings):
    dataset = make("detection", per_class=3, samples=1000, noise=["white", "impulsive", recordings])
    noise = dataset.isel(example=dataset.modulation.values == "noise")
    assert not noise.iq_clean.values.any()
    assert np.isneginf(noise.snr_db).all()
    assert np.isnan(noise.symbol_rate_hz).all()
    assert set(noise.noise_kind.values) == {"white", "impulsive", "recorded"}
    np.testing.assert_allclose(np.mean(abs(noise.iq.values) ** 2, axis=1), 1, rtol=1e-5)
    assert_labelled_snr_and_unit_power(dataset.isel(example=dataset.modulation.values != "noise"))


def test_real_cast_and_real_noise(make, public_data):
    cast = public_data / "ctd/11E101663_20120821_122817.csv"
    dataset = make(per_class=4, profile=cast, noise=public_data / "ocean_noise")
    assert_labelled_snr_and_unit_power(dataset)
    np.testing.assert_allclose(dataset.water_depth_m, 22.357, atol=1e-3)


def test_frame_is_what_the_public_functions_make_from_its_labels(make):
    dataset = make(per_class=1, snr_db=0, profile="constant", closing_acceleration_mps2=[-0.1, 0.1])
    for index in range(6):
        row = {name: column.values[index] for name, column in dataset.items()}
        speed_mps = uw.mackenzie_speed_mps(
            temperature_c=row["temperature_c"], salinity_ppt=row["salinity_ppt"], depth_m=0
        )
        bed = uw.Seabed(
            **{name[7:]: value for name, value in row.items() if name.startswith("seabed_")}
        )
        sea = uw.Environment(depth_m=row["water_depth_m"], sound_speed=float(speed_mps), seabed=bed)
        link = uw.Link(**{name: row[name] for name in uw.Link.__slots__ if name in row})
        paths = uw.trace(sea, link, frequency_hz=12e3, dynamic_range_db=30)
        np.testing.assert_allclose(modsets.example_paths(dataset, index).gain, paths.gain)

        order, is_fsk = uw.MODULATIONS[row["modulation"]]
        shape = {"fsk_index": row["fsk_index"]} if is_fsk else {"roll_off": row["roll_off"]}
        waveform = uw.Waveform(
            modulation=row["modulation"],
            symbol_rate_hz=row["symbol_rate_hz"],
            center_hz=row["offset_hz"],
            **shape,
        )
        assert waveform.bandwidth_hz == pytest.approx(row["bandwidth_hz"])
        symbols = payload_bytes(row["payload_seed"][None], 2000)[0] % order
        bits = np.unpackbits((symbols ^ symbols >> 1)[:, None], axis=1)[
            :, -waveform.bits_per_symbol :
        ]
        sent = uw.modulate(bits.ravel(), waveform, sample_rate_hz=4000, carrier_hz=12e3)
        # The frame starts 73 samples after the sender's pulses have risen.
        risen = 0 if is_fsk else np.ceil(9 / np.sqrt(row["roll_off"]))
        origin_s = (
            -paths.delay_s.max()
            - 73 / 4000
            - (risen + row["timing_symbols"]) / row["symbol_rate_hz"]
        )
        sent = uw.Signal(sent.samples, 4000, 12e3, start_s=sent.start_s + origin_s)
        heard = uw.propagate(sent, paths, start_s=0, samples=4096).samples
        scale = np.vdot(heard, row["iq_clean"]) / np.vdot(heard, heard)
        assert error_db(row["iq_clean"], scale * heard) < (-27 if is_fsk else -60)


def test_clean_bpsk_has_two_phases_after_reordering_classes(make):
    settings = {"samples": 4096, "per_class": 4, "snr_db": 0, "dynamic_range_db": 0.1}
    dataset = make("harbour", modulations="8psk,2fsk,bpsk", noise="none", range_m=5, **settings)
    np.testing.assert_array_equal(dataset.iq, dataset.iq_clean)
    assert np.isposinf(dataset.snr_db).all()
    for iq, center_hz, name in zip(
        *(dataset[v].values for v in ("iq", "center_hz", "modulation")), strict=True
    ):
        centred = iq * np.exp(-2j * np.pi * center_hz * np.arange(4096) / 2000)
        assert (abs(np.mean(centred**2)) > 0.99) == (name == "bpsk")


def test_signal_fills_the_frame_and_its_labelled_band(make):
    dataset = make(per_class=10, snr_db=0, closing_speed_mps=10, noise="none")
    for iq, *band in zip(
        *(dataset[v].values for v in ("iq", "center_hz", "bandwidth_hz")), strict=True
    ):
        assert band_power(iq, 4000, *band) > 0.97
    power = np.mean(abs(dataset.iq.values) ** 2, axis=0)
    np.testing.assert_allclose([power[:8].mean(), power[-8:].mean()], 1, atol=0.3)


def test_labels_are_balanced_and_drawn_from_the_recipe(make):
    dataset = make(samples=64, snr_db="0,5", per_class=200, salinity_ppt=[33, 33])
    table = dataset.drop_dims("sample").to_dataframe()
    counts = table.groupby(["modulation", "snr_db", "split"]).size().unstack()
    assert counts.drop_duplicates().to_dict("records") == [
        {"test": 40, "train": 140, "validation": 20}
    ]
    assert (table.salinity_ppt == 33).all()
    assert table.range_m.is_unique
    assert table.payload_seed.is_unique
    np.testing.assert_allclose(table.groupby("modulation").bandwidth_hz.mean(), 1000, atol=50)
    np.testing.assert_allclose(table.range_m.quantile([0, 0.5, 1]), [200, 1100, 2000], atol=60)
    assert (table.source_depth_m / table.water_depth_m).between(0.1, 0.9).all()


def test_harbour_has_one_doppler_scale_and_rough_harbour_has_many(make):
    smooth, rough = (make(name, samples=64, per_class=1) for name in ("harbour", "harbour-rough"))
    assert np.ptp(modsets.example_paths(smooth, 3).doppler) == 0
    assert np.ptp(modsets.example_paths(rough, 3).doppler) > 0


def test_splits_share_no_recording(make, recordings):
    dataset = make(per_class=5, noise=recordings, snr_db=-9)
    heard_in = {}
    for noise, split, names in zip(
        (dataset.iq - dataset.iq_clean).values,
        dataset.split.values,
        dataset.noise_recording.values,
        strict=True,
    ):
        tones = [
            n
            for n in range(7)
            if band_power(noise, 4000, -1500 + 500 * n, 20) > 0.06 * np.mean(abs(noise) ** 2)
        ]
        assert {f"{n}.wav" for n in tones} == set(names.split(";"))
        for n in tones:
            assert heard_in.setdefault(n, split) == split
    assert set(heard_in.values()) == {"train", "validation", "test"}


def test_splits_of_one_recording_share_no_sample(make, recordings):
    soundfile.write(
        recordings / "one.wav", np.random.default_rng(0).normal(size=200_000) / 9, 48_000
    )
    dataset = make(per_class=3, samples=1024, snr_db=0, noise=recordings / "one.wav")
    noise = (dataset.iq - dataset.iq_clean).values
    spectra = np.fft.fft(noise / np.linalg.norm(noise, axis=1, keepdims=True), 2048)
    likeness = abs(np.fft.ifft(spectra[:, None] * spectra.conj())).max(axis=-1)
    assert likeness[dataset.split.values[:, None] != dataset.split.values].max() < 0.15


def test_example_depends_on_its_index_and_seed_but_not_on_the_size(make):
    settings = {"samples": 500, "noise": "white,impulsive"}
    small, large = make(per_class=1, **settings), make(per_class=10, **settings)
    assert small.equals(large.isel(example=slice(60)))
    for other in make(per_class=1, seed=1, **settings), make(per_class=1, snr_db="0,3", **settings):
        assert not set(other.range_m.values) & set(large.range_m.values)
