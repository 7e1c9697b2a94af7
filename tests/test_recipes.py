import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import modsets
from modsets.recipes.recipe import KEYS, SECTIONS


@pytest.mark.parametrize("name", modsets.RECIPES)
def test_printed_recipe_reads_back_the_same(tmp_path, name):
    recipe = modsets.load_recipe(name)
    (tmp_path / "mine.toml").write_text(modsets.recipe_toml(recipe))
    assert modsets.load_recipe(tmp_path / "mine.toml") == recipe


def test_file_saved_on_windows_changes_only_what_it_names(tmp_path):
    text = '\ufeffBase = "Shallow-Sea"\r\n\r\nModulations = ["QPSK"]\r\n'
    text += 'source-depth-m = 7\r\nseabed = "Silt"\r\nnoise = "clips"\r\n'
    (tmp_path / "mine.toml").write_bytes(text.encode())
    assert modsets.load_recipe(tmp_path / "mine.toml") == modsets.load_recipe(
        "shallow-sea",
        name="mine",
        modulations="qpsk",
        source_depth_m=[7, 7],
        seabed_speed_mps=1575,
        seabed_density_kg_m3=1700,
        seabed_attenuation_db_per_wavelength=1,
        noise=tmp_path / "clips",
    )


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("-9:9:6", (-9, -3, 3, 9)),
        ("0:0.3:0.1", (0, 0.1, 0.2, 0.3)),
        ("9:-9:-9", (9, 0, -9)),
        ("0:10:4", (0, 4, 8)),
        ("3:3:1", (3,)),
        ("-6, 0", (-6, 0)),
        ("5", (5,)),
    ],
)
def test_snr_grid_includes_its_stop(text, values):
    assert modsets.load_recipe(snr_db=text).snr_db == values


@given(st.text("019:,.-+e infa", max_size=12))
def test_any_snr_text_gives_numbers_or_one_line(text):
    try:
        outcome = len(modsets.load_recipe(snr_db=text).snr_db) > 0
    except ValueError as error:
        outcome = "snr_db" in str(error) and "\n" not in str(error)
    assert outcome


def test_each_key_and_column_has_one_section():
    for owned in "keys", "columns":
        names = [name for section in SECTIONS.values() for name in getattr(section, owned)]
        assert len(names) == len(set(names))
    assert not KEYS.keys() & SECTIONS.keys()


def test_each_key_is_explained_in_sentences_and_has_its_default_as_it_would_be_stored():
    for name, key in KEYS.items():
        assert key.about[0].isupper(), name
        assert key.about.endswith("."), name
        assert repr(key.checked(key.default)) == repr(key.default), name


def test_a_recipe_is_a_frozen_value_whose_keys_read_flat_or_by_section():
    recipe = modsets.load_recipe("open-sea", range_m=500)
    assert recipe.range_m == recipe.geometry.range_m == recipe.to_dict()["range_m"] == (500, 500)
    assert (
        len({recipe, pickle.loads(pickle.dumps(recipe)), modsets.Recipe(**recipe.to_dict())}) == 1
    )
    assert recipe != modsets.load_recipe("open-sea")
    for owner in recipe, recipe.geometry:
        with pytest.raises(AttributeError, match="cannot be changed"):
            owner.range_m = (1, 2)
    with pytest.raises(ValueError, match="unknown key 'range'; did you mean range_m"):
        modsets.Recipe(range=5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seabed_slope_deg": 1}, "a tank has no slope"),
        ({"waves": True}, "a tank has no waves"),
        ({"profile": "thermocline"}, "a tank is isovelocity"),
        ({"channel": "none", "tank_width_m": 6}, 'it needs channel = "rays"'),
        ({"seabed": "sand"}, "it needs a sea, and not a tank"),
    ],
)
def test_sections_refuse_what_others_rule_out(settings, message):
    with pytest.raises(ValueError, match=message):
        modsets.load_recipe("pool", **settings)
