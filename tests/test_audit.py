import numpy as np
import pytest
from click.testing import CliRunner

import modsets
from uwasim_cli.main import main


def verdicts(store):
    return {check: verdict for check, verdict, _ in modsets.audit(store) if verdict != "ok"}


def noise(*shape):
    return np.random.default_rng(0).standard_normal((*shape, 2)) @ [1, 1j]


def planted(tmp_path, frames, **columns):
    """Import frames whose labels and splits take turns."""
    rows = range(len(frames))
    columns = {
        "row": rows,
        "label": ["ab"[n % 2] for n in rows],
        "split": [("train", "validation", "test")[n // 2 % 3] for n in rows],
    } | columns
    np.save(tmp_path / "x.npy", frames)
    lines = [columns, *zip(*columns.values(), strict=True)]
    (tmp_path / "x.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    options = {"labels": tmp_path / "x.csv", "input_rate_hz": 1000}
    return modsets.import_recordings(tmp_path / "x.npy", tmp_path / "x.zarr", **options)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("detection", {"per_class": 10}),
        ("shallow-sea", {"per_class": 10, "noise": "none"}),
        ("emitters", {"per_class": 90, "unlabelled": 10}),
    ],
)
def test_our_recipes_are_clean(tmp_path, recipe, settings):
    assert verdicts(modsets.generate(recipe, tmp_path / "a", samples=512, **settings)) == {}


def test_a_copy_at_another_gain_and_phase_is_found(tmp_path):
    frames = noise(120, 512)
    frames[100] = 0.93j * frames[0]
    result = CliRunner().invoke(main, ["audit", str(planted(tmp_path, frames))])
    assert result.exit_code == 1
    assert "examples 0 (train) and 100 (test)" in result.stdout
    assert result.stderr.endswith("leaks: duplicate frames\n")


def test_windows_that_overlap_are_found(tmp_path):
    frames = noise(120, 512)
    frames[100, :160], frames[7] = frames[0, -160:], frames[1]
    found = verdicts(planted(tmp_path, frames))
    assert found == {"overlapping frames": "leak", "duplicate frames": "warning"}


@pytest.mark.parametrize(
    ("column", "check"),
    [("payload_seed", "payloads"), ("noise_recording", "noise recordings"), ("group", "groups")],
)
def test_one_value_shared_by_two_splits_is_found(tmp_path, column, check):
    values = [0 if n == 100 else n for n in range(120)]
    assert verdicts(planted(tmp_path, noise(120, 256), **{column: values})) == {
        f"shared {check}": "leak"
    }


def test_a_recipe_with_one_channel_leaks_it(tmp_path):
    fixed = {"range_m": 50, "water_depth_m": 10, "source_depth_m": 5, "receiver_depth_m": 5}
    fixed |= {"temperature_c": 9, "salinity_ppt": 35, "seabed": "sand"}
    store = modsets.generate("harbour", tmp_path / "a", samples=256, per_class=3, **fixed)
    assert verdicts(store) == {"shared channels": "leak"}


@pytest.mark.parametrize("feature", ["power", "bandwidth", "carrier offset"])
def test_a_trivial_feature_that_gives_the_label_away_is_found(tmp_path, feature):
    second = np.arange(240)[:, None] % 2
    width = 0.1 + 0.1 * second * (feature == "bandwidth")
    center = 0.05 * second * (feature == "carrier offset")
    frames = np.fft.ifft(
        noise(240, 1024) * (abs(np.fft.fftfreq(1024) - center) < width) / width**0.5
    )
    found = verdicts(planted(tmp_path, frames * (1 + second * (feature == "power"))))
    assert found == {f"modulation from {name}": "leak" for name in (feature, "all of those")}


def test_a_steady_carrier_gives_emitters_away(tmp_path):
    settings = {"samples": 256, "per_class": 45, "unlabelled": 0, "carrier_drift_hz": 0}
    found = verdicts(modsets.generate("emitters", tmp_path / "a", **settings))
    assert found["emitter from carrier offset"] == "leak"


def test_imbalance_is_reported(tmp_path):
    store = planted(tmp_path, noise(120, 256), label=["ab"[n % 5 == 0] for n in range(120)])
    assert verdicts(store) == {"balance of modulation": "warning"}
