"""A waveform that is registered from outside works alone and in recipes."""

import subprocess
import sys
from typing import ClassVar

import numpy as np
import pytest

import modsets
import uwasim as uw

EXTENSION = """
import numpy as np
import uwasim as uw

class Tones(uw.FormulaFamily):
    def width(self, columns):
        return self.order + 1

    def baseband(self, symbols, time_symbols, settings):
        tone = symbols[time_symbols.astype(int)] - (self.order - 1) / 2
        return np.exp(2j * np.pi * tone * time_symbols)

uw.WAVEFORM_FAMILIES.register("four-tones", Tones(4))
"""


class Silent(uw.FormulaFamily):
    def width(self, columns):
        return 1

    def baseband(self, symbols, time_symbols, settings):
        return []


@pytest.fixture(autouse=True)
def _registered():
    exec(EXTENSION, {})


def test_a_registered_waveform_sends_its_formula_at_its_offset():
    waveform = uw.Waveform(modulation="Four_Tones", symbol_rate_hz=100, center_hz=130)
    signal = uw.modulate([0, 0, 0, 1, 1, 1, 1, 0], waveform, sample_rate_hz=4900, carrier_hz=9e3)

    tone_hz = np.repeat([-150, -50, 50, 150], 49) + 130
    expected = np.exp(2j * np.pi * tone_hz * np.arange(196) / 4900)
    np.testing.assert_allclose(signal.samples, expected, atol=1e-5)
    assert (waveform.bits_per_symbol, waveform.bandwidth_hz) == (2, 500)
    assert "four-tones" not in uw.WAVEFORMS


@pytest.mark.parametrize("bursts", [{}, {"burst_s": 0.05}])
def test_a_registered_waveform_is_a_class_of_a_recipe(tmp_path, bursts):
    keys = {"per_class": 4, "snr_db": 40, "channel": "none", **bursts}
    modsets.generate("harbour", tmp_path / "s.zarr", modulations="bpsk,four-tones", **keys)

    store = modsets.open_dataset(tmp_path / "s.zarr")
    own = store.isel(example=(store.modulation == "four-tones").values)
    np.testing.assert_allclose(5 * own.symbol_rate_hz, own.bandwidth_hz, rtol=1e-6)
    power = abs(np.fft.fft(own.iq.values)) ** 2
    frequency_hz = np.fft.fftfreq(power.shape[1], 1 / store.sample_rate_hz)
    inside = (
        abs(frequency_hz - own.offset_hz.values[:, None]) < own.bandwidth_hz.values[:, None] / 2
    )
    assert len(power) == 4
    assert ((power * inside).sum(1) / power.sum(1) > 0.9).all()


def test_a_store_of_an_extension_opens_without_it(tmp_path):
    (tmp_path / "mine.py").write_text(EXTENSION)

    def uwasim(line):
        command = [sys.executable, "-m", "uwasim_cli", *line.split()]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    uwasim(
        "--extension mine.py generate harbour --modulations four-tones --per-class 2 --out s.zarr"
    )
    assert "four-tones" in uwasim("info s.zarr")
    uwasim("plot s.zarr --out s.png")


def test_a_family_reads_the_settings_that_it_names():
    class Level(Silent):
        settings: ClassVar = {"taper": None}

        def baseband(self, symbols, time_symbols, settings):
            return np.full(time_symbols.size, settings["taper"])

    uw.WAVEFORM_FAMILIES.register("level", Level())
    waveform = uw.Waveform(modulation="level", symbol_rate_hz=100, taper=0.75)
    assert uw.modulate([1], waveform, sample_rate_hz=200, carrier_hz=9e3).samples[0] == 0.75


def test_faulty_families_are_refused_by_name():
    class Unknown(Silent):
        settings: ClassVar = {"spreading_factor": None}

    register = uw.WAVEFORM_FAMILIES.register
    with pytest.raises(TypeError, match="instance"):
        register("silent", Silent)
    with pytest.raises(ValueError, match="janus already means fh-fsk"):
        register("janus", Silent())
    with pytest.raises(ValueError, match="spreading_factor is not a setting"):
        register("unknown", Unknown())
    with pytest.raises(ValueError, match="power of two"):
        Silent(3)
    register("silent", Silent())
    waveform = uw.Waveform(modulation="silent", symbol_rate_hz=100)
    with pytest.raises(ValueError, match=r"Silent\.baseband must return one sample for each"):
        uw.modulate([1], waveform, sample_rate_hz=800, carrier_hz=9e3)
