from collections import Counter

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import modsets
from modsets.synthesis.batch import Batch
from modsets.synthesis.synthesizer import Synthesizer
from uwasim import in_band_snr_db
from uwasim_ssl import ENCODERS
from uwasim_ssl.features.emitters import fingerprint
from uwasim_ssl.features.views import view_of


def examples(name, count, seed=0, **settings):
    recipe = modsets.load_recipe(name, **{"unlabelled": 0} | settings)
    batch = Batch(Synthesizer(recipe, seed), 0, count)
    noisy, clean = batch.frames(0, count, keep_clean=True)
    return noisy, clean, batch.labels(), recipe.fleet


def impairments(frames):
    rows = view_of(ENCODERS["residual"].view, frames, np.arange(len(frames))).mean(axis=1)
    return rows, np.ascontiguousarray(rows[:, : fingerprint.ECHOES.stop]).view(np.complex64)


@pytest.mark.parametrize("snr", [{}, {"snr_db": 7.7}])
def test_the_recipe_has_the_papers_counts_and_carrier_offset_tells_little(snr):
    recipe = modsets.load_recipe("emitters", **snr)
    labels = Batch(Synthesizer(recipe, 0), 0, recipe.examples).labels()
    counts = Counter(zip(labels["emitter"].tolist(), labels["split"].tolist(), strict=True))
    shares = {"train": 400, "validation": 100, "test": 400}
    expected = {(n, split): count for n in range(8) for split, count in shares.items()}
    assert counts == expected | {(-1, "train"): 8000}
    named = labels["emitter"] >= 0
    offset_hz, emitter = labels["center_hz"][named, None], labels["emitter"][named]
    assert LinearDiscriminantAnalysis().fit(offset_hz, emitter).score(offset_hz, emitter) < 0.2


def test_the_recipe_sets_the_fleet_and_the_seed_sets_the_captures():
    first, second = (examples("emitters", 8, seed) for seed in (0, 1))
    assert first[3] == second[3] == modsets.load_recipe("emitters-underwater").fleet
    assert not np.allclose(first[0], second[0])
    assert modsets.load_recipe("emitters", emitters="2,5").fleet == {n: first[3][n] for n in (2, 5)}
    assert modsets.load_recipe("emitters", fleet_seed=1).fleet[0] != first[3][0]
    assert modsets.load_recipe("emitters-subtle").fleet[3].leakage == first[3][3].leakage


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dac_bits": 8, "amplifier": "saleh", "clock_drift_ppm": 50, "transducer_quality": 9},
        {"amplifier": "rapp", "turn_on_s": 0.01, "offset_hz": [-200, 200], "modulations": "4fsk"},
    ],
)
def test_an_example_has_its_snr_and_does_not_depend_on_its_batch(settings):
    recipe = modsets.load_recipe("emitters-underwater", unlabelled=5, samples=1024, **settings)
    batch = Batch(Synthesizer(recipe, 0), 0, 24)
    noisy, clean = batch.frames(0, 24, keep_clean=True)
    alone = Batch(Synthesizer(recipe, 0), 3, 20).frames(1, 14, keep_clean=False)[0]
    np.testing.assert_allclose(alone, noisy[4:17], atol=1e-4)
    labels = batch.labels()
    band = {name: labels[name] for name in ("center_hz", "bandwidth_hz")}
    measured_db = in_band_snr_db(clean, noisy - clean, sample_rate_hz=2000, **band)
    np.testing.assert_allclose(measured_db, labels["snr_db"], atol=0.01)
    assert np.unique(labels["range_m"]).size == 24


def test_frames_begin_at_turn_on():
    _, clean, _, fleet = examples(
        "emitters", 8, modulations="2fsk", turn_on_s=0.1, amplifier="linear"
    )
    for frame, device in zip(abs(clean), fleet.values(), strict=True):
        risen = 1 - np.exp(-np.arange(200) / 2000 / device.turn_on.time_constant_s)
        assert frame[:200].mean() / frame[-2000:].mean() == pytest.approx(risen.mean(), rel=0.03)


@pytest.mark.parametrize(
    ("name", "order", "settings"),
    [
        ("emitters", 4, {}),
        ("emitters-underwater", 4, {}),
        ("emitters", 2, {"modulations": "bpsk", "bandwidth_hz": 410, "offset_hz": [-200, 200]}),
        (
            "emitters",
            8,
            {"modulations": "8psk", "bandwidth_hz": [700, 900], "roll_off": [0.5, 0.7]},
        ),
    ],
)
def test_the_blind_front_end_recovers_each_devices_impairments(name, order, settings):
    frames, _, labels, fleet = examples(name, 32, snr_db=30, drive_db=0, **settings)
    rows, found = impairments(frames)
    devices = [fleet[number] for number in labels["emitter"]]
    assert (rows[:, fingerprint.ORDER] == order).all()
    assert np.median(rows[:, fingerprint.MISFIT]) < 2e-3
    # The amplifier compresses a small addition by 2 x 5%, and the signal itself by 1.2 x 5%.
    found[:, :2] /= 0.96
    leakage = np.array([abs(device.leakage) for device in devices])
    assert np.quantile(abs(abs(found[:, 0]) - leakage), 0.9) < 0.003
    if order > 2:  # A real signal is its own image.
        image = [
            np.hypot(d.iq_gain_db * np.log(10) / 40, np.radians(d.iq_phase_deg) / 2)
            for d in devices
        ]
        assert np.quantile(abs(abs(found[:, 1]) - image), 0.9) < 0.002
        cubic = np.array([sum(device.amplifier.coefficients[1]) for device in devices])
        assert np.median(abs(found[:, 2] - cubic)) < 0.01
    if not settings and name == "emitters":
        second_echo = np.array([device.ripple[1] for device in devices])
        assert abs(found[:, 9] - second_echo).max() < 0.005


def test_unlabelled_captures_come_from_the_whole_fleet_in_no_order():
    named = impairments(examples("emitters", 8)[0])[1][:, 4:]
    frames, _, labels, _ = examples("emitters", 48, unlabelled=48)
    nearest = abs(impairments(frames)[1][:, None, 4:] - named).sum(axis=2).argmin(axis=1)
    assert (labels["emitter"] == -1).all()
    assert np.unique(nearest).size >= 7
    assert np.mean(nearest[8:] == nearest[:-8]) < 0.4


@pytest.mark.parametrize("encoder", ["residual", "general"])
def test_frames_that_hold_no_signal_give_finite_views(encoder):
    rng, n = np.random.default_rng(0), np.arange(2048)
    noise = rng.standard_normal((2048, 2)) @ [1, 1j]
    frames = np.array(
        [noise, np.ones(2048), np.exp(0.3j * n), n == 700, noise * (n < 99)], np.complex64
    )
    assert np.isfinite(view_of(ENCODERS[encoder].view, frames, np.arange(5))).all()


def test_a_store_is_described_and_drawn(tmp_path):
    store = modsets.generate("emitters", tmp_path / "a", per_class=9, unlabelled=4, samples=512)
    about = modsets.describe(store)
    assert about["counts"]["emitter"] == {"-1": 4} | {str(n): 9 for n in range(8)}
    assert 20 <= about["columns"]["snr_db"]["min"] < about["columns"]["snr_db"]["max"] <= 30
    assert "emitter 7" in [axes.get_title() for axes in modsets.plot(store).axes]
