"""Measures where ray theory fails in shallow water, against the normal modes of pykrak."""

import subprocess
import sys

import numpy as np
import peers

import uwasim as uw

DEPTH_M, SOURCE_M = 100, 40
DEPTHS_M, RANGES_M = np.linspace(5, 95, 37), np.linspace(1000, 5000, 201)
WAVELENGTHS_DEEP = 2, 3, 5, 10, 20, 50, 100, 200
PROFILES = {
    "one speed": uw.SoundSpeed(depth_m=[0, 100], speed_mps=[1500, 1500]),
    "thermocline": uw.SoundSpeed(depth_m=[0, 20, 45, 100], speed_mps=[1520, 1519, 1497, 1495]),
}


def modal_power(sea, frequency_hz):
    """Return |pressure|**2 re 1 m, from the modes that the seabed traps."""
    from pykrak.pykrak_env import Env

    bed, z = sea.seabed, np.linspace(0, DEPTH_M, 101)
    water = [z], [sea.profile.at(z)], [np.ones(z.size)], [np.zeros(z.size)]
    half_space = float(bed.speed_mps), bed.density_kg_m3 / 1000, bed.attenuation_db_per_wavelength
    guide = Env(*water, *half_space, "dbplam")
    guide.add_freq(frequency_hz)
    wavenumbers = guide.get_krs(cmax=0.9999 * bed.speed_mps, Nh=3)
    wavenumbers = wavenumbers.real - 1j * abs(wavenumbers.imag)
    shapes, mesh_m = guide.get_phi(), guide.get_phi_z()
    at = np.array([np.interp(np.append(DEPTHS_M, SOURCE_M), mesh_m, shape) for shape in shapes.T])
    waves = np.exp(-1j * wavenumbers[:, None] * RANGES_M) / np.sqrt(wavenumbers[:, None] * RANGES_M)
    return 2 * np.pi * abs((at[:, :-1] * at[:, -1:]).T @ waves) ** 2


def averaged_db(power):
    """Average over each 800 m of range, which leaves the level without the interference."""
    return 10 * np.log10(power[:, :200].reshape(len(power), 5, 40).mean(axis=2))


def main():
    folder = peers.FOLDER / "pykrak"
    if not folder.exists():
        install = "-m", "pip", "--quiet", "install", "--no-deps", "--target", folder
        subprocess.run([sys.executable, *install, "pykrak==2.0.4"], check=True)
    sys.path.append(str(folder))
    print("Median errors in dB: of each cell, and of the level averaged over 800 m")
    print("| Depth in wavelengths | Hz | " + " | ".join(PROFILES) + " |")
    link = uw.Link(range_m=RANGES_M[-1], source_depth_m=SOURCE_M, receiver_depth_m=SOURCE_M)
    grid = uw.Grid(range_m=RANGES_M, depth_m=DEPTHS_M)
    for wavelengths in WAVELENGTHS_DEEP:
        frequency_hz, cells = wavelengths * 1500 / DEPTH_M, []
        for profile in PROFILES.values():
            sea = uw.Environment(depth_m=DEPTH_M, sound_speed=profile, absorption=None)
            scene = uw.Scene(environment=sea, link=link, frequency_hz=frequency_hz, grid=grid)
            rays, modes = abs(uw.trace_field(scene).pressure) ** 2, modal_power(sea, frequency_hz)
            each = np.median(abs(10 * np.log10(rays / modes)))
            level = np.median(abs(averaged_db(rays) - averaged_db(modes)))
            cells.append(f"{each:.1f}, {level:.1f}")
        print(f"| {wavelengths} | {frequency_hz:,.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
