"""Samples and results in MATLAB, HDF5 and NumPy files, and WAVs whose headers miscount."""

import io
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
import xarray
from measures import error_db, uwasim
from sklearn.metrics import accuracy_score

import modsets
import uwasim as uw
from uwasim.io.recordings import open_recording

FRAMES = np.fft.ifft(uw.white_noise(np.random.default_rng(0), (20, 24)), 128).astype(np.complex64)
PARTS = np.stack([FRAMES.real, FRAMES.imag], axis=1)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, **arrays):
    if name == "old.mat":
        scipy.io.savemat(name, arrays)
    elif name.endswith(".npy"):
        np.save(name, *arrays.values())
    else:
        with h5py.File(name, "w", userblock_size=512 * name.endswith(".mat")) as file:
            for key, values in arrays.items():
                if name.endswith(".mat"):  # As MATLAB's -v7.3 lays them out.
                    values = np.array(np.atleast_2d(values).T, order="C")
                    if np.iscomplexobj(values):
                        values = values.view([("real", "<f4"), ("imag", "<f4")])
                file[key] = values
    return name


def assert_frames(options):
    result = uwasim("import --out o --overwrite", options)
    assert result.exit_code == 0, result.stderr
    dataset = modsets.open_dataset("o")
    assert dataset.sample_rate_hz == 1e6
    assert (
        error_db(dataset.iq.values * 10 ** (dataset.level_db.values[:, None] / 20), FRAMES) < -100
    )
    return dataset


@pytest.mark.parametrize("name", ["old.mat", "new.mat", "a.h5"])
def test_complex_samples_are_read_with_their_rate_and_labels(name):
    assert_frames(f"{save(name, x=FRAMES.reshape(-1, 1))} --input-rate 1e6 --samples 128")
    dataset = assert_frames(save(name, x=FRAMES, Fs=1e6, labels=np.arange(20.0) % 2))
    assert dataset.modulation.values.tolist() == ["0", "1"] * 10
    assert "states a sample rate of 1000000 Hz" in uwasim("import --input-rate 5", name).stderr
    assert "--variable" in uwasim("import", save(name, rx=FRAMES, tx=2 * FRAMES, fs=1e6)).stderr
    assert_frames(f"{name} --variable rx")
    assert "--sample-axis" in uwasim("import", save(name, x=FRAMES.T, fs=1e6)).stderr
    assert_frames(f"{name} --sample-axis 0")


@pytest.mark.parametrize("name", ["a.npy", "a.h5"])
@pytest.mark.parametrize(
    "parts", [PARTS, PARTS.swapaxes(1, 2), np.hstack(PARTS), np.hstack(PARTS).T]
)
def test_an_axis_of_two_is_i_and_q_only_if_the_user_says_so(name, parts):
    options = f"{save(name, x=parts)} --input-rate 1e6 --samples 128"
    assert "--channels iq" in uwasim("import", options).stderr
    assert_frames(f"{options} --channels iq")


def test_a_rate_that_contradicts_a_wav_is_refused():
    soundfile.write("a.wav", FRAMES.real.ravel(), 8000)
    assert "states a sample rate of 8000 Hz" in uwasim("import a.wav --input-rate 9000").stderr


@pytest.mark.parametrize("name", ["out.mat", "out.h5"])
def test_other_programs_read_what_is_written(name):
    def read(key):
        if name.endswith(".mat"):
            return scipy.io.loadmat(name, simplify_cells=True)[key]
        with h5py.File(name) as file:
            return (file[key].asstr() if file[key].dtype == object else file[key])[()]

    dataset = modsets.open_dataset(modsets.generate("harbour", "a", samples=64, per_class=1))
    uwasim("export a --out", name)
    np.testing.assert_array_equal(read("iq"), dataset.iq)
    assert list(read("modulation")) == list(dataset.modulation.values)
    uwasim(
        "transmit",
        save("old.mat", x=FRAMES[0], fs=4000, fc=12e3),
        "harbour --overwrite --out",
        name,
    )
    np.testing.assert_array_equal(
        read("samples"),
        uw.transmit(FRAMES[0], "harbour", sample_rate_hz=4000, carrier_hz=12e3).samples,
    )
    assert (read("sample_rate_hz"), open_recording(name).carrier_hz) == (4000, 12e3)
    uwasim("field harbour --ranges 9,19,29 --depths 1,2 --overwrite --out", name)
    assert read("tl_db").shape == (2, 3)


def test_an_opened_store_suits_numpy_scikit_learn_and_netcdf():
    dataset = modsets.open_dataset(Path(__file__).parent / "data/format-1.zarr")
    assert accuracy_score(dataset.modulation.values, dataset.modulation.values) == 1
    np.save(saved := io.BytesIO(), dataset.split.values, allow_pickle=False)
    assert saved.tell()
    for part in dataset, dataset.isel(example=dataset.split == "train").copy():
        part.to_netcdf("a.nc")
        with xarray.open_dataset("a.nc") as again:
            np.testing.assert_array_equal(again.iq, part.iq)
            assert list(again.modulation.values) == list(part.modulation.values)


def test_the_toolboxs_present_layout_of_a_field_can_be_written():
    uwasim("field harbour --ranges 9,19,29 --depths 1,2 --float64-shd --out a.shd")
    record = 4 * int(np.fromfile("a.shd", "<i4", 1)[0])
    assert np.fromfile("a.shd", "<f8", 2, offset=2 * record + 28).tolist() == [25e3, 0]
    assert np.fromfile("a.shd", "<f4", 2, offset=8 * record).tolist() == [1, 2]
    assert np.fromfile("a.shd", "<f8", 3, offset=9 * record).tolist() == [9, 19, 29]


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("claimed", [lambda n: 0, lambda n: 600, lambda n: n + 44, None])
def test_every_sample_of_a_wav_is_read_whatever_its_header_counts(subtype, claimed, caplog):
    soundfile.write("a.wav", FRAMES.real.reshape(-1, 2), 8000, subtype)
    expected, whole = open_recording("a.wav").read(), Path("a.wav").read_bytes()
    at = whole.index(b"data") + 4
    if claimed:
        size = claimed(len(whole) - at - 4)
        whole = (
            whole[:4]
            + (at - 4 + size).to_bytes(4, "little")
            + whole[8:at]
            + size.to_bytes(4, "little")
            + whole[at + 4 :]
        )
    (path := Path("b.wav").absolute()).write_bytes(
        whole + b"LIST\x14\0\0\0INFO" * (not claimed) + bytes(16 * (not claimed))
    )
    np.testing.assert_array_equal(open_recording(path).read(), expected)
    assert ("all are read" in caplog.text) == bool(claimed)
