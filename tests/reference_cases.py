"""The cases in data/bellhop. `CASES` holds the inputs of those with a flat bottom."""

import json
from pathlib import Path

import numpy as np

import uwasim as uw

FOLDER = Path(__file__).parent / "data/bellhop"
CASES = json.loads((FOLDER / "cases.json").read_text())
ARRIVAL_CASES = [*CASES, "wedge", "seamount", "front"]
FIELD_CASES = ["pekeris_tl", "wedge_tl", "munk_tl"]


def scene_of(case):
    bottom = case["bottom"]
    sea = uw.Environment(
        depth_m=case["ssp_depth_m"][-1],
        sound_speed=uw.SoundSpeed(depth_m=case["ssp_depth_m"], speed_mps=case["ssp_speed_m_s"]),
        seabed=uw.Seabed(
            speed_mps=bottom["speed_m_s"],
            density_kg_m3=bottom["density_kg_m3"],
            attenuation_db_per_wavelength=bottom["attenuation_db_per_wavelength"],
        ),
    )
    link = uw.Link(
        range_m=case["receiver_range_m"],
        source_depth_m=case["source_depth_m"],
        receiver_depth_m=case["receiver_depth_m"],
    )
    return sea, link


def unmatched_rows(paths, table, *, delay_s=1e-5, level_db=0.5, phase_deg=2, counts=False):
    """Count a table's firm rows, within 30 dB of their receiver's strongest, that no path matches.

    With `counts`, paths that strong and in no row count too.
    """
    rows, unmatched = np.genfromtxt(FOLDER / table, delimiter=",", names=True), 0
    for receiver in range(paths.receivers):
        ours, own = paths.for_receiver(receiver), rows[rows["receiver"] == receiver]
        least = own["amplitude"].max() * 10**-1.5
        own = own[own["amplitude"] > least]
        unmatched += counts * abs((abs(ours.gain) > least).sum() - own.size)
        for row in own[own["firm"] == 1] if "firm" in rows.dtype.names else own:
            ratio = ours.gain / (row["amplitude"] * np.exp(1j * np.radians(row["phase_deg"])))
            unmatched += not np.any(
                (ours.surface_bounces == row["surface_bounces"])
                & (ours.bottom_bounces == row["bottom_bounces"])
                & (abs(ours.launch_deg - row["launch_deg"]) < 0.05)
                & (abs(ours.delay_s - row["delay_s"]) < delay_s * max(1, row["delay_s"] / 10))
                & (abs(20 * np.log10(abs(ratio))) < level_db)
                & (abs(np.angle(ratio, deg=True)) < phase_deg)
            )
    return unmatched


def field_errors_db(field, name):
    """Return the median and 95th percentile of the error over a case's firm cells."""
    with np.load(FOLDER / f"{name}.npz") as reference:
        expected = reference[f"tl_{field.scene.mode}_db"]
        firm = reference[f"firm_{field.scene.mode}"] & np.isfinite(expected)
    return np.percentile(np.nan_to_num(abs(field.tl_db - expected)[firm], nan=99), [50, 95])
