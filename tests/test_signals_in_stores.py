"""All waveforms, bursts and users' own waveforms, as recipes make them."""

import pickle

import numpy as np
import pytest
import soundfile
from measures import band_power

import modsets
import uwasim as uw
from modsets.recipes.files import load_recipe, recipe_toml
from modsets.synthesis.synthesizer import Synthesizer

WARBLE = """
import numpy as np

def warble(rng, *, samples, sample_rate_hz, bandwidth_hz):
    t = np.arange(samples) / sample_rate_hz
    return np.exp(10j * np.sin(2 * np.pi * (bandwidth_hz / 30 * t + rng.random())))
"""


def made(recipe="shallow-sea", first=0, **settings):
    source = Synthesizer(load_recipe(recipe, **{"per_class": 3, "snr_db": 3} | settings), 0)
    batch = pickle.loads(pickle.dumps(source)).batch(first, source.examples)
    iq, clean = batch.frames(0, source.examples - first, keep_clean=True)
    return iq, clean, batch.labels()


def snr_db(iq, clean, labels, during=True):
    band = {name: labels[name] for name in ("center_hz", "bandwidth_hz")}
    return uw.in_band_snr_db(clean * during, (iq - clean) * during, sample_rate_hz=4000, **band)


def in_band_shares(clean, labels):
    bands = zip(clean, labels["center_hz"], labels["bandwidth_hz"], strict=True)
    return np.array([band_power(x, 4000, *band) / np.mean(abs(x) ** 2) for x, *band in bands])


def test_every_waveform_has_its_band_and_snr_whatever_its_batch():
    iq, clean, labels = made(modulations=uw.WAVEFORMS)
    np.testing.assert_allclose(snr_db(iq, clean, labels), 3, atol=1e-3)
    assert (np.quantile(in_band_shares(clean, labels), [0, 0.2]) > [0.9, 0.98]).all()
    np.testing.assert_array_equal(made(modulations=uw.WAVEFORMS, first=50)[0], iq[50:])
    for row, name in enumerate(labels["modulation"]):
        settings = {key: labels[key][row] for key in uw.Waveform.__slots__[1:]}
        waveform = uw.Waveform(modulation=name, **{k: v for k, v in settings.items() if v == v})
        assert waveform.bandwidth_hz == pytest.approx(labels["bandwidth_hz"][row])


def test_frame_never_falls_between_two_chirps():
    settings = {"time_bandwidth": 500, "duty_cycle": 0.01, "per_class": 30}
    _, clean, labels = made(modulations="lfm,ping", **settings)
    assert in_band_shares(clean, labels).min() > 0.9


@pytest.mark.parametrize(
    "settings",
    [{}, {"channel": "none"}, {"waves": True, "hydrophones": 2}, {"emitters": 1}],
    ids=["rays", "none", "array", "emitter"],
)
def test_burst_lies_between_its_labels_and_has_its_snr_there(settings):
    names = ["qpsk", "2fsk", "ofdm", "dsss", "fh-fsk", "hfm", "ping"]
    short = {"time_bandwidth": 30, "taper": 0.05}
    short |= {} if "channel" in settings else {"range_m": 20, "dynamic_range_db": 0.1}
    iq, clean, labels = made(modulations=names, burst_s=[0.2, 0.6], **short, **settings)
    time_s = np.arange(4096) / 4000
    start_s, end_s = (labels[name][:, None] for name in ("burst_start_s", "burst_end_s"))
    if iq.ndim == 2:
        during = (time_s >= start_s) & (time_s < end_s)
        np.testing.assert_allclose(snr_db(iq, clean, labels, during), 3, atol=0.01)
    power = abs(clean[:, 0] if iq.ndim == 3 else clean) ** 2
    loud = power > 0.01 * power.max(axis=1, keepdims=True)
    np.testing.assert_allclose(time_s[loud.argmax(axis=1)], start_s[:, 0], atol=0.004)
    np.testing.assert_allclose(time_s[::-1][loud[:, ::-1].argmax(axis=1)], end_s[:, 0], atol=0.005)


def test_burst_that_overhangs_the_frame_is_labelled_within_it():
    *_, labels = made(modulations="bpsk,noise", burst_s=0.5, burst_start_s=-0.2, per_class=1)
    np.testing.assert_allclose(labels["burst_start_s"], [0, np.nan])
    np.testing.assert_allclose(labels["burst_end_s"], [0.3, np.nan])
    with pytest.raises(ValueError, match="would miss the frame"):
        load_recipe("shallow-sea", burst_s=0.5, burst_start_s=[0, 2])


def test_pauses_silence_their_share_of_each_slot():
    slots = {"burst_s": 1, "burst_start_s": 0, "pause_fraction": 0.25, "slot_s": 0.2}
    _, clean, _ = made(modulations="msk", channel="none", **slots)
    slots = abs(clean[0, :4000]).reshape(5, 800)
    assert not slots[:, 601:].any()
    np.testing.assert_allclose(slots[:, 20:580], slots[0, 20], rtol=1e-4)


def test_drift_moves_the_carrier_at_its_rate():
    settings = {"channel": "none", "duty_cycle": 1, "taper": 0, "offset_hz": 0}
    _, clean, _ = made(modulations="ping", drift_hz_per_s=40, **settings)
    hz = np.angle(clean[0, 1:] / clean[0, :-1]) * 4000 / (2 * np.pi)
    np.testing.assert_allclose(hz, 40 * (np.arange(4095) - 2047.5) / 4000, atol=0.2)


def test_function_beside_a_recipe_is_a_class_and_the_store_outlives_it(tmp_path):
    code, recipe = tmp_path / "mine.py", tmp_path / "mine.toml"
    code.write_text(WARBLE)
    recipe.write_text('base = "shallow-sea"\nmodulations = ["bpsk", "mine.py:warble"]')
    iq, clean, labels = made(recipe)
    assert labels["modulation"].tolist() == ["bpsk", "warble"] * 3
    assert in_band_shares(clean, labels).min() > 0.99
    np.testing.assert_allclose(snr_db(iq, clean, labels), 3, atol=1e-3)
    (tmp_path / "again.toml").write_text(recipe_toml(load_recipe(recipe)))
    assert load_recipe(tmp_path / "again.toml") == load_recipe(recipe)

    store = modsets.generate(recipe, tmp_path / "store", per_class=3, snr_db=3)
    code.write_text(WARBLE.replace("10j", "9j"))
    with pytest.raises(ValueError, match="another waveforms_sha256"):
        modsets.generate(recipe, store, per_class=3, snr_db=3)
    code.write_text("raise SystemExit")
    np.testing.assert_array_equal(modsets.open_dataset(store).iq, iq)
    assert modsets.describe(store)["counts"]["modulation"] == {"bpsk": 3, "warble": 3}
    assert modsets.plot(store).axes


def steady(rng, *, samples, sample_rate_hz, bandwidth_hz):
    return np.ones(samples)


def test_function_given_in_python_gets_its_offset_and_burst():
    _, clean, labels = made(modulations=[steady], channel="none", burst_s=0.25, burst_start_s=0.5)
    assert not clean[:, :2000].any()
    turn = np.angle(clean[:, 2501] / clean[:, 2500])
    np.testing.assert_allclose(turn * 4000 / (2 * np.pi), labels["offset_hz"], atol=0.01)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rng.standard_normal(samples)", "of its power within"),
        ("np.ones(samples) * np.random.rand()", "from its rng alone"),
        ("np.ones(5)", "must return 8192 samples"),
        ("np.zeros(samples)", "only zeros"),
        ("np.full(samples, np.nan)", "not a finite number"),
        ("1 / 0", "f: ZeroDivisionError"),
    ],
)
def test_faulty_function_is_refused(tmp_path, body, message):
    (tmp_path / "f.py").write_text(f"import numpy as np\ndef f(rng, samples, **_): return {body}")
    with pytest.raises(ValueError, match=message):
        made(modulations=f"{tmp_path}/f.py:f")


def test_folder_is_a_class_whose_files_keep_to_one_split(tmp_path):
    (folder := tmp_path / "Modem").mkdir()
    fsk = uw.Waveform(modulation="2fsk", symbol_rate_hz=200, fsk_index=4)
    for number in range(5):
        bits = np.random.default_rng(number).integers(2, size=100)
        sent = uw.modulate(bits, fsk, sample_rate_hz=44_100, carrier_hz=9000)
        sound = (sent.samples * np.exp(2j * np.pi * 9000 * sent.time_s)).real
        if number % 2:
            np.save(folder / f"{number}.npy", sent.samples)
        else:
            soundfile.write(folder / f"{number}.WAV", np.pad(sound, 9000) / 2, 44_100)
    iq, clean, labels = made(modulations=["qpsk", folder], per_class=20, channel="none")
    own = labels["modulation"] == "modem"
    pairs = set(zip(labels["waveform_file"][own], labels["split"][own], strict=True))
    assert len(pairs) == len(dict(pairs)) == 5
    np.testing.assert_allclose(snr_db(iq, clean, labels), 3, atol=1e-3)
    assert in_band_shares(clean, labels).min() > 0.98
    bands = zip(clean[own], labels["center_hz"][own], labels["bandwidth_hz"][own], strict=True)
    for x, center_hz, width_hz in bands:  # Two tones, with little between them.
        assert band_power(x, 4000, center_hz, width_hz / 3) < 0.1 * np.mean(abs(x) ** 2)
        assert np.median(abs(x)) == pytest.approx(np.quantile(abs(x), 0.8), rel=0.1)


def test_own_waveform_may_not_take_a_known_name():
    with pytest.raises(ValueError, match="would be the class 'qpsk'"):
        load_recipe(modulations="clips/QPSK/")


def test_survey_keeps_only_what_is_near_each_burst():
    iq, _, labels = made("survey", per_class=5)
    time_s = np.arange(4096) / 4000
    far = time_s >= (labels["burst_end_s"] + labels["trim_s"])[:, None]
    assert far.any()
    assert not iq[far].any()
    np.testing.assert_allclose(np.mean(abs(iq) ** 2, axis=1), 1, rtol=1e-4)
