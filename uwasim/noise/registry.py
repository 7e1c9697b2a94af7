"""Ocean noise by the names of its parts."""

from uwasim.noise.ambient import OceanNoise, Ship

# What each kind adds to Wenz's noise, unless a setting says otherwise.
OCEAN_KINDS: dict[str, dict[str, float]] = {
    "ocean": {},
    "rain": {"rain_mm_per_h": 10},
    "shrimp": {"shrimp_db": 70},
    "ship": {"closest_m": 500},
}


def ocean_noise_named(names: str, **given: float) -> OceanNoise | None:
    """Return the noise of kinds listed with commas, or None if they are not all of the ocean.

    Settings of `OceanNoise` and `Ship` replace the usual ones, and add the part that they are of.

    Examples
    --------
    >>> noise = ocean_noise_named("Rain, ship", wind_mps=3)
    >>> noise.rain_mm_per_h, noise.ship.closest_m, ocean_noise_named("white")
    (10, 500, None)
    """
    kinds = [kind.strip().lower() for kind in names.split(",")]
    if not set(kinds) <= set(OCEAN_KINDS):
        return None
    for kind in kinds + ["shrimp"] * ("snaps_per_s" in given) + ["ship"] * ("closest_s" in given):
        given = OCEAN_KINDS[kind] | given
    passing = {key: given.pop(key) for key in ("closest_m", "closest_s") if key in given}
    return OceanNoise(**given, ship=Ship(**passing) if passing else None)
