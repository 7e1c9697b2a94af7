import pytest
from hypothesis import given
from hypothesis import strategies as st

import modsets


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
