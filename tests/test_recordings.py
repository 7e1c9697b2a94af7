import json

import numpy as np
import pytest
import sigmf
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from measures import error_db

from uwasim.core.resampling import resample
from uwasim.core.stream import Stream
from uwasim.io.recordings import open_recording, write_recording


def sampled(tones_hz, rate_hz, carrier_hz, count):
    t = np.arange(count) / rate_hz
    x = sum(np.exp(2j * np.pi * (f - (carrier_hz or 0)) * t + 1j * f) for f in tones_hz)
    x = x * np.exp(-60 * (t - 0.5) ** 2)
    return x.real if carrier_hz is None else x


FORMS = st.one_of(
    st.tuples(st.sampled_from([32_000, 44_100, 48_000, 48_000.37, 96_001]), st.none()),
    st.tuples(st.sampled_from([4000, 4410, 4882.8125, 5003.7]), st.floats(11_900, 12_100)),
)


@given(source=FORMS, target=FORMS, seed=st.integers(0, 99))
def test_conversion_keeps_the_sound_at_any_rates(source, target, seed):
    tones_hz = np.random.default_rng(seed).uniform(10_300, 13_700, 3)
    samples = sampled(tones_hz, *source, int(source[0]))
    stream = Stream.of([samples, -samples], sample_rate_hz=source[0], carrier_hz=source[1])
    converted = resample(stream, sample_rate_hz=target[0], carrier_hz=target[1])
    whole = converted.read()
    assert error_db(whole[1], -sampled(tones_hz, *target, converted.samples)) < -80
    assert error_db(np.hstack(list(converted.blocks(1999))), whole) < -120


def test_conversion_removes_what_would_alias():
    stream = Stream.of(sampled([14_030], 48_000, None, 48_000), sample_rate_hz=48_000)
    assert abs(resample(stream, sample_rate_hz=4000, carrier_hz=12e3).read()).max() < 1e-4


def save_sigmf(path, raw, datatype, **about):
    about = {"core:datatype": datatype, "core:sample_rate": 8000, **about}
    capture = {"core:sample_start": 0, "core:frequency": 9000, "core:header_bytes": 3}
    path.write_text(json.dumps({"global": about, "captures": [capture]}), "utf-8-sig")
    path.with_suffix(".sigmf-data").write_bytes(b"abc" + raw.tobytes())
    return path


@pytest.mark.parametrize("kind", ["r", "c"])
@pytest.mark.parametrize(
    ("name", "dtype", "half", "lowest"),
    [
        ("i16_le", "<i2", 16384, -32768),
        ("i16_be", ">i2", 16384, -32768),
        ("u16_le", "<u2", 49152, 0),
        ("i32_be", ">i4", 2**30, -(2**31)),
        ("u32_le", "<u4", 3 * 2**30, 0),
        ("i8", "i1", 64, -128),
        ("u8", "u1", 192, 0),
        ("f32_be", ">f4", 0.5, -1),
        ("f64_le", "<f8", 0.5, -1),
    ],
)
def test_every_sigmf_datatype_has_full_scale_at_one(tmp_path, kind, name, dtype, half, lowest):
    raw = np.tile(np.repeat(np.array([half, lowest]), 1 + (kind == "c")), 5).astype(dtype)
    path = save_sigmf(tmp_path / "x.sigmf-meta", raw, kind + name, **{"core:num_channels": 2})
    stream = open_recording(path)
    unit = 1 + 1j if kind == "c" else 1
    assert stream.read(3).tolist() == [[0.5 * unit] * 2, [-unit] * 2]
    assert stream.carrier_hz == (9000 if kind == "c" else None)


@pytest.mark.parametrize("name", ["x.wav", "x.FLAC", "x.sigmf-meta", "x.sigmf-data", "x.sigmf"])
def test_what_is_written_reads_back_and_is_not_replaced(tmp_path, name):
    samples = np.random.default_rng(0).uniform(-1, 1, (3, 5000))
    stream = Stream.of(samples, sample_rate_hz=44_100)
    write_recording(tmp_path / name, stream)
    np.testing.assert_allclose(open_recording(tmp_path / name).read(), samples, atol=2e-7)
    with pytest.raises(ValueError, match="overwrite=True"):
        write_recording(tmp_path / name, stream)


@pytest.mark.parametrize("name", ["x.sigmf-meta", "x.sigmf"])
def test_the_sigmf_library_accepts_our_files(tmp_path, name):
    write_recording(tmp_path / name, Stream.of([1j, 2], sample_rate_hz=10, carrier_hz=99))
    theirs = sigmf.fromfile(str(tmp_path / name))
    theirs.validate()
    assert theirs.read_samples().tolist() == [1j, 2]


def test_public_sigmf_files_read_as_the_library_reads_them(public_data):
    for path in (public_data / "sigmf").glob("*-meta"):
        theirs = sigmf.fromfile(str(path)).read_samples()
        np.testing.assert_array_equal(open_recording(path).read().T.squeeze(), theirs)


@pytest.mark.parametrize("form", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "FLAC"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.99])
def test_a_cut_file_is_refused(tmp_path, form, kept):
    path = tmp_path / "x.wav"
    samples = np.random.default_rng(0).integers(-16384, 16384, 20_000, np.int16)
    soundfile.write(path, samples, 8000, format=form)
    assert open_recording(path).read()[0].tolist() == (samples / 32768).tolist()
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"truncated|empty|cannot be read"):
        open_recording(path).read()


def test_a_wav_from_a_pipe_is_read_to_its_end(tmp_path):
    soundfile.write(path := tmp_path / "x.wav", np.full(100, 0.5), 8000)
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + b"\xff" * 4 + whole[8:40] + b"\xff" * 4 + whole[44:])
    assert open_recording(path).read().tolist() == [[0.5] * 100]


def test_nan_and_clipping_leave_no_output(tmp_path):
    raw = np.array([0, 0, 0, np.nan], "<f4")
    broken = open_recording(save_sigmf(tmp_path / "x.sigmf-meta", raw, "rf32_le"))
    (out := tmp_path / "out").mkdir()
    with pytest.raises(ValueError, match="sample 3 is nan"):
        write_recording(out / "y.wav", broken)
    with pytest.raises(ValueError, match="would clip"):
        write_recording(out / "y.flac", Stream.of([0, 1.5], sample_rate_hz=8000))
    assert not list(out.iterdir())
    with pytest.raises(ValueError, match="truncated"):
        open_recording(save_sigmf(tmp_path / "x.sigmf-meta", raw[:3], "cf32_le"))
