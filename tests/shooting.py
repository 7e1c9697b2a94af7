"""An independent tracer: shoots fans of rays, arc by arc, and watches their depths at the range."""

import numpy as np


def shoot(depth_m, speed_mps, source_m, range_m, launch_rad):
    """Return each ray's depth, time, angle and bounces where it reaches the range."""
    depth_m, speed_mps = np.asarray(depth_m, float), np.asarray(speed_mps, float)
    gradients = np.diff(speed_mps) / np.diff(depth_m)
    angle = np.array(launch_rad, float)
    slowness = np.cos(angle) / np.interp(source_m, depth_m, speed_mps)
    layer = np.full(angle.size, np.searchsorted(depth_m, source_m) - 1)
    left_m, time_s = np.full(angle.size, float(range_m)), np.zeros(angle.size)
    surface, bottom = np.zeros((2, angle.size), int)
    while (live := np.flatnonzero(left_m > 0)).size:
        here, p, sine = layer[live], slowness[live], np.sin(angle[live])
        g = gradients[here]
        # The sine of the angle falls by p g for each metre of range.
        with np.errstate(invalid="ignore"):
            exits = np.array(
                [
                    -np.sqrt(1 - (p * speed_mps[here]) ** 2),
                    np.sqrt(1 - (p * speed_mps[here + 1]) ** 2),
                ]
            )
        runs = (sine - exits) / (p * g)
        runs = np.where(runs > 1e-9, runs, np.inf)
        down, arrives = runs[1] < runs[0], runs.min(axis=0) >= left_m[live]
        new_sine = np.where(
            arrives, sine - p * g * left_m[live], np.where(down, exits[1], exits[0])
        )
        time_s[live] += (np.arctanh(sine) - np.arctanh(new_sine)) / g
        left_m[live] -= np.minimum(runs.min(axis=0), left_m[live])
        at_surface = ~arrives & ~down & (here == 0)
        at_bottom = ~arrives & down & (here == gradients.size - 1)
        surface[live] += at_surface
        bottom[live] += at_bottom
        angle[live] = np.arcsin(np.where(at_surface | at_bottom, -new_sine, new_sine))
        layer[live] += np.where(arrives | at_surface | at_bottom, 0, np.where(down, 1, -1))
    final_m = depth_m[layer] + (np.cos(angle) / slowness - speed_mps[layer]) / gradients[layer]
    return final_m, time_s, angle, surface, bottom
