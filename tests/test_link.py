import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erfcinv

*_, EXAMPLE = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/modems.md").read_text(), re.DOTALL
)


def error_rates(code):
    exec(code, names := {})
    return names["error_rate"]


def test_the_worked_link_clears_up_as_the_snr_rises():
    rates = list(error_rates(EXAMPLE).values())
    assert rates[0] == pytest.approx(0.024, rel=0.3)
    assert rates[0] > rates[1] > rates[2] > rates[3] >= rates[4]
    assert rates[4] < 3e-4


def test_without_echoes_it_follows_the_textbook_curve():
    rates = error_rates(
        EXAMPLE.replace("transmit(sent, channel", "transmit(sent, uw.Paths([0], [1])")
    )
    for snr_db in 4, 6:
        needed_db = 10 * np.log10(erfcinv(2 * rates[snr_db]) ** 2 / 0.75)
        assert needed_db == pytest.approx(snr_db, abs=0.5)
