"""The flat-bottom cases in data/bellhop."""

import json
from pathlib import Path

import uwasim as uw

FOLDER = Path(__file__).parent / "data/bellhop"
CASES = json.loads((FOLDER / "cases.json").read_text())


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
