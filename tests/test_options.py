"""Every option of every command, and every key of a recipe, takes effect or is refused by name."""

import re
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
import soundfile
from measures import contents, uwasim

import modsets
import uwasim as uw
from modsets.synthesis.synthesizer import Synthesizer
from uwasim_cli.main import main

DATA = Path(__file__).parent / "data"
# These say how or where a result is made, and must not change it.
NEUTRAL = {"--workers", "--scheduler", "--device", "--overwrite", "--out"}
SEA = "--closing-speed 1|--source-track ../track.csv|--receiver-track ../track.csv|--heave 0.3|"
SEA += "--heave-period 3|--wind 3|--coherence-time 1|--rice-factor 9|--depths 3,4|--hydrophones 9|"
SEA += "--model x|"
SCENE = "--frequency 900|--profile ../cast.csv|--csv|--json|"
TRAIN = "--seed 1|--epochs 3|--minutes 1e-9|--batch-size 3|--learning-rate 0.3|--shuffle-labels|"
FORMS = "--csv|--json|"
OUTS = ("", "--out x.png", "--out x.env")

# For each command: ways to call it, and a value for each option that is not its default.
COMMANDS = {
    "generate": (
        ["harbour --per-class 1 --samples 64 --snr 0 --modulations bpsk"],
        "--snr 3|--per-class 2|--modulations qpsk|--unlabelled 2|--samples 99|--noise shrimp|"
        "--profile ../cast.csv|--set range_m=50|--keep-clean|--seed 1",
    ),
    "recipes": (["", "pool"], FORMS),
    "scenes": (["", "pool"], FORMS),
    "info": (["../a.zarr"], FORMS),
    "verify": (["../a.zarr"], ""),
    "audit": (["../a.zarr"], FORMS),
    "plot": (["../a.zarr"], "--example 1"),
    "profile": (["../cast.csv"], FORMS + "--tolerance 9|--cast 1"),
    "arrivals": (
        [f"../sea.toml {out}" for out in (*OUTS, "--out x.arr")],
        SCENE + "--dynamic-range 3|--receiver 0|--model x",
    ),
    "rays": (
        ["../sea.toml", "../sea.toml --out x.env", "../sea.toml --out x.ray --eigenrays"],
        SCENE + "--angles -3:3:4|--count 5|--eigenrays|--dynamic-range 3",
    ),
    "field": (
        [
            f"../sea.toml --ranges 9:300:9 --depths 1:9:5 {out}"
            for out in (*OUTS[1:], "--out x.shd")
        ],
        SCENE + "--mode incoherent|--beams gaussian|--ranges 9:99:9|--depths 1:5:5|--tolerance 3|"
        "--limits 20 50|--float64-shd|--model x",
    ),
    "transmit": (
        [
            f"../rec/a/0.wav {sea} --out x.wav"
            for sea in (
                "harbour --coherence-time 2",
                "harbour --snr 5 --noise ocean",
                "../sea.mat --snr 5",
            )
        ],
        SEA + FORMS + "--seed 1|--pcm 16|--input-rate 9|--variable x|--snr 9|--source-level 150|"
        "--band 9e3:12e3|--noise impulsive|--shipping 1|--rain 9|--shrimp 60|--snaps 9|--ship 99|"
        "--ship-time 9|--carrier 9e3|--start 0.1",
    ),
    "channel": (
        ["harbour --duration 1 --rate 2000 --coherence-time 2", "../sea.mat"],
        SEA + FORMS + "--seed 1|--duration 2|--frequency 9e3|--rate 900",
    ),
    "import": (
        ["../rec --samples 999", "../a.npy --labels ../a.csv"],
        "--labels none --input-rate 32000|--label-kind emitter|--label-column site|--group folder|"
        "--like janus|--samples 128|--hop 99|--sample-rate 1500|--carrier 11.1e3|"
        "--input-rate 2100|--datatype cu8|--variable x|--sample-axis 0|"
        "--tune signal|--channels iq|--split-shares 1,0,1|--seed 1",
    ),
    "export": (
        ["../a.zarr --out x.npy", "../a.zarr --out x --format wav"],
        "--format sigmf|--split test|--limit 2|--clean|--wav-rate 96000",
    ),
    "train detector": (
        ["../a.zarr --epochs 2"],
        TRAIN + "--from ../detector|--encoder survey|--method supcon|--temperature 0.5",
    ),
    "train modulation": (
        ["../a.zarr --batch-size 4 --epochs 4", "../a.zarr --batch-size 2 --encoder survey"],
        TRAIN + "--encoder iq-resnet|--method cross-entropy|--temperature 0.5|--from ../modulation",
    ),
    "train emitter": (
        [
            f"../e.zarr --encoder general {how}"
            for how in ("--epochs 2 --method moco", "--method classical")
        ],
        TRAIN + "--labels-per-class 2|--encoder residual|--method plain|--pretrained ../emitter|"
        "--temperature 0.5|--steps 1",
    ),
    "evaluate": (["../modulation ../a.zarr"], FORMS + "--split all|--keep-seen"),
    "predict": (["../modulation ../a.zarr"], FORMS + "--detector ../detector|--unknown"),
    "embed": (["../emitter ../e.zarr"], FORMS),
    "scan": (
        ["../rec/a/0.wav"],
        FORMS + "--model ../modulation|--channel 1|--sigmf x.sigmf|--audacity x.txt|"
        "--raven x.txt|--plot x.png",
    ),
    # These two hand their options to the library, and a stand-in there shows what arrived.
    "compare": ([""], FORMS + "--runs 2|--encoder general|--steps 2|--labels 3|--rows default"),
    "train scanner": ([""], "--per-class 3|--epochs 1|--seed 1"),
}
# An option that restates what the call does anyway, or asks about what cannot matter to it.
IDLE = {
    ("transmit", "../rec/a/0.wav harbour --snr 5 --noise ocean --out x.wav", "--start"),
    ("rays", "../sea.toml --out x.ray --eigenrays", "--eigenrays"),
    ("train modulation", "../a.zarr --batch-size 2 --encoder survey", "--method"),
    ("import", "../a.npy --labels ../a.csv", "--hop"),
    ("import", "../a.npy --labels ../a.csv", "--carrier"),
    ("train emitter", "../e.zarr --encoder general --method classical", "--seed"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path := tmp_path_factory.mktemp("options"))
        for module in "supcon", "fine_tuning":
            patch.setattr(f"uwasim_ssl.methods.{module}._LINEAR_STEPS", 2)
        Path("cast.csv").write_text("depth,speed\n0,1500\n4,1501\n99,1470\n")
        Path("track.csv").write_text("time_s,depth_m\n0,4\n9,5\n")
        Path("sea.toml").write_text(
            "frequency_hz = 2000\n[environment]\ndepth_m = 20\n"
            "sound_speed = { depth_m = [0, 20], speed_mps = [1520, 1490] }\n"
            "[link]\nrange_m = 300\nsource_depth_m = 5\nreceiver_depth_m = [4, 9]\n"
        )
        rng, bpsk = np.random.default_rng(0), uw.Waveform(modulation="bpsk", symbol_rate_hz=500)
        for number in range(6):
            sent = uw.modulate(
                rng.integers(2, size=250), bpsk, sample_rate_hz=2000, carrier_hz=11e3
            )
            sound = np.pad(sent.passband(32_000), 9000)
            Path("rec", "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
            noise = 0.01 * rng.standard_normal(sound.size)
            soundfile.write(f"rec/{'ab'[number % 2]}/{number}.wav", 0.3 * sound + noise, 32_000)
        for command in (
            "generate detection --modulations bpsk,8fsk,noise --snr 9 --per-class 8 "
            "--samples 4096 --keep-clean --out a.zarr",
            "generate emitters --set emitters=2 --per-class 8 --unlabelled 0 "
            "--samples 2048 --out e.zarr",
            "channel harbour --frequency 11e3 --rate 4000 --duration 2 --wind 3 --out sea.mat",
            "export a.zarr --out a.npy",
            "train modulation a.zarr --epochs 1 --out modulation",
            "train detector a.zarr --epochs 1 --out detector",
            "train emitter e.zarr --steps 2 --encoder general --method moco --out emitter",
        ):
            assert uwasim(command).exit_code == 0
        yield path


def leaves(group=main, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from leaves(command, f"{name} ")
        else:
            yield prefix + name, command


def test_no_option_is_left_untried():
    for name, command in leaves():
        flags = {flag for option in command.params for flag in option.opts if flag.startswith("--")}
        assert flags - NEUTRAL == set(re.findall(r"--[a-z][\w-]*", COMMANDS[name][1])), name


def outcome(folder, monkeypatch, line):
    """Return all that a command prints and makes, apart from its own record of its settings."""
    shutil.rmtree(work := folder / "work", ignore_errors=True)
    work.mkdir()
    monkeypatch.chdir(work)
    result = uwasim(line)
    made = {
        key: re.sub(rb"(?s)PEAK.{12}", b"", data)  # A float WAV file holds the time of day.
        for key, data in contents(work).items()
        if not key.endswith(("run.json", "zarr.json", "checksums.json"))
    }
    return result, (result.stdout, made)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_changes_the_result_or_is_refused_by_name(folder, name, monkeypatch):
    from uwasim_ssl.reports.comparison import Cell

    def stand_in(*arguments, on_progress, **options):
        print(options)
        return [Cell("labels", "default", 1, 1, 1, 1)]

    for function in "compare_emitter_methods", "train_scanner":
        monkeypatch.setattr(f"uwasim_ssl.{function}", stand_in)
    calls, options = COMMANDS[name]
    ignored = []
    for call in calls:
        result, usual = outcome(folder, monkeypatch, f"{name} {call}")
        assert result.exit_code == 0, result.stderr
        for option in filter(None, options.split("|")):
            result, made = outcome(folder, monkeypatch, f"{name} {call} {option}")
            flag, *values = option.split()
            words = [flag[2:].partition("-")[0].removesuffix("s"), *values]
            is_named = any(word.lower() in result.stderr.lower() for word in words)
            if not (is_named if result.exit_code else made != usual or (name, call, flag) in IDLE):
                ignored.append(f"{call} {option}: {result.stderr}")
    assert not ignored, "\n".join(ignored)


def test_a_keyword_that_does_not_exist_is_refused_by_name():
    with pytest.raises(TypeError, match="'snr'"):
        uw.transmit(np.ones(9), "harbour", sample_rate_hz=8000, snr=10)


OTHER_VALUES = {
    "modulations": "qpsk", "snr_db": 4, "snr_range_db": [1, 2], "source_level_db": 150,
    "noise_turns": 2, "split_shares": [0, 1, 0], "source_depth_fraction": 0.3,
    "profile": "thermocline",
    "receiver_depth_fraction": 0.3, "channel": "none", "doppler": "per-path", "noise": "clutter",
    "spreading_exponent": 1, "dynamic_range_db": 1, "chips": 63, "subcarriers": 8,
    "pilot_spacing": 2,
    "burst_s": 0.05, "burst_start_s": 0.01, "trim_s": 0.001, "tank_length_m": 200, "hydrophones": 3,
    "absorption": "francois-garrison", "waves": True, "coherence_time_s": 0.1, "micro_paths": 2,
    "seabed_rice_factor_db": 1, "emitters": 3, "unlabelled": 2, "fleet_seed": 1, "dac_bits": 4,
    "amplifier": "saleh", "turn_on_s": 0.1, "transducer_quality": 9, "samples": 300, "per_class": 3,
    "drift_hz_per_s": 30, "echo_loss_db": 9, "pause_fraction": 0.2, "clutter_crowd": 9,
}  # fmt: skip
SMALL = {"samples": 256, "per_class": 2, "snr_db": 9}
RECIPES = {
    "plain": SMALL | {"modulations": "bpsk"},
    "no sea": SMALL
    | {"modulations": "2fsk", "channel": "none", "emitters": 2, "amplifier": "rapp"},
    "tank": SMALL
    | {"modulations": "lfm", "tank_length_m": 100, "dynamic_range_db": 10, "noise": "shrimp"},
    "all": SMALL
    | {"modulations": "qpsk,gfsk,dsss,ofdm,ping", "noise": "impulsive,rain,ship", "per_class": 4}
    | {
        "waves": True,
        "wind_mps": 4,
        "coherence_time_s": 1,
        "receiver_heave_m": 0.1,
        "hydrophones": 2,
    }
    | {"emitters": 1, "turn_on_s": 0.02, "transducer_quality": 3, "burst_s": 0.1},
}


def examples(recipe):
    batch = (source := Synthesizer(recipe, 0)).batch(0, source.examples)
    return (
        batch.frames(0, source.examples, keep_clean=False)[0].tobytes(),
        recipe.carrier_hz,
        *batch.labels()["split"],
    )


@pytest.mark.parametrize("name", RECIPES)
def test_every_key_of_a_recipe_changes_its_examples_or_is_refused(name):
    usual = modsets.load_recipe(**RECIPES[name])
    ignored, before = [], examples(usual)
    for key in usual.to_dict().keys() - {"name", "own_waveforms"}:
        value = getattr(usual, key)
        if key in OTHER_VALUES:
            value = OTHER_VALUES[key]
        else:
            value = (
                (0.97 * np.array(value) + 0.02 * (1 + np.arange(np.size(value)))).squeeze().tolist()
            )
        try:
            recipe = modsets.load_recipe(usual, **{key: value})
        except ValueError:
            continue
        if recipe != usual and examples(recipe) == before:
            ignored.append(key)
    assert not ignored


def test_a_key_can_be_unset_and_a_printed_recipe_can_lose_a_part(tmp_path):
    assert modsets.load_recipe("janus", burst_s="none").burst_s is None
    (path := tmp_path / "mine.toml").write_text(
        uwasim("recipes open-sea").stdout.replace('"rays"', '"none"')
    )
    assert modsets.load_recipe(path).channel == "none"
    path.write_text("rain_mm_per_h = 7")
    with pytest.raises(
        ValueError, match="rain_mm_per_h has no effect in this recipe: it needs noise = rain"
    ):
        modsets.load_recipe(path)
    assert modsets.load_recipe(path, noise="rain").rain_mm_per_h == (7, 7)
