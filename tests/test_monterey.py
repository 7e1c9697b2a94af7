"""A simulated channel beside one that was measured in Monterey Bay."""

import numpy as np

import uwasim as uw

ARRIVALS_MS = 0, 2.8, 6.0, 9.2  # Direct, seabed, surface, and surface then seabed.


def describe(taps, delay_ms):
    """Return each arrival's level in dB, wander in ms, and correlation from ping to ping."""
    rows = []
    for arrival_ms in ARRIVALS_MS:
        near = abs(delay_ms - arrival_ms) < 0.8
        h = taps[:95, near]
        power = np.mean(abs(h) ** 2)
        wander_ms = delay_ms[near][abs(h).argmax(axis=1)].std()
        rows.append([10 * np.log10(power), wander_ms, abs(np.mean(h[1:] * h[:-1].conj())) / power])
    return np.array(rows) - [rows[0][0], 0, 0]


def simulated():
    channel = uw.Channel(
        uw.Environment(depth_m=68, seabed=uw.Seabed.named("silt")),
        uw.Link(range_m=96, source_depth_m=8, receiver_depth_m=64),
        frequency_hz=11_520,
        waves=uw.Waves(wind_mps=6.5),
        scattering=uw.Scattering(coherence_time_s=0.05, rice_factor_db=0),
    )
    response = uw.sound_channel(
        channel, duration_s=9.5, sample_rate_hz=12e3, time_rate_hz=10, taper=True
    )
    taps = response.to_xarray()[0]
    return describe(taps.values, 1000 * (taps.delay.values - np.hypot(96, 56) / 1500))


def test_the_direct_path_is_steady_while_surface_paths_wander_as_at_sea(public_data):
    with np.load(public_data / "channel/monterey_chirp_response.npz") as file:
        real = describe(file["h"], 1000 * file["delay_s"])
    ours = simulated()
    np.testing.assert_allclose(ours[:, 1], real[:, 1], atol=0.08)
    np.testing.assert_allclose(ours[:, 2], real[:, 2], atol=0.15)
