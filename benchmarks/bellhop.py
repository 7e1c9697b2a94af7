"""Times arrivals and fields beside Bellhop on one core, and checks them.

python benchmarks/bellhop.py           the reference cases
python benchmarks/bellhop.py FOLDER    agreement on every .env file under a folder
"""

import math
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import peers
from timing import cores

import uwasim as uw
from uwasim.io.bellhop.records import Records

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference_cases import ARRIVAL_CASES, FIELD_CASES, FOLDER, field_errors_db, unmatched_rows

# The cheapest beams and step (m) at which Bellhop meets the tolerances that we are held to.
CONVERGED = {
    "pekeris": (311, 100),
    "harbour": (93, 10),
    "summer": (40395, 4),
    "winter": (17953, 30),
    "munk": (5319, 50),
    "array": (1051, 12),
    "wedge": (467, 120),
    "seamount": (1577, 30),
    "front": (17953, 5),
    "pekeris_tl": (2001, 100),
    "wedge_tl": (1001, 120),
    "munk_tl": (4001, 100),
}
ROUNDS = 4


def copy_with(env, folder, changes):
    """Copy a file and those beside it, changing the lines that hold some of its records."""
    numbers, values = {}, Records._values

    def noting_lines(records, what):
        for value in values(records, what):
            if records.path == env:
                numbers.setdefault(what, records._line - 1)
            yield value

    Records._values = noting_lines
    try:
        uw.load_scene(env)
    finally:
        Records._values = values
    for companion in env.parent.glob(f"{env.stem}.*"):
        shutil.copyfile(companion, folder / f"case{companion.suffix}")
    lines = env.read_text(errors="replace").split("\n")
    for what, change in changes.items():
        lines[numbers[what]] = change(lines[numbers[what]]) if callable(change) else change
    (folder / "case.env").write_text("\n".join(lines))


def run_bellhop(folder, timeout_s=None):
    """Return the processor seconds that it took, or None if it failed."""
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([peers.bellhop(), "case"], cwd=folder, capture_output=True, timeout=timeout_s)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    return seconds if "CPU Time" in (folder / "case.prt").read_text(errors="replace") else None


def settings(beams, step_m):
    return {
        "the number of beams": str(beams),
        "the step and the box": lambda line: re.sub(r"^\s*[^\s,]+", str(step_m), line),
    }


def timed(function):
    started_s = time.process_time()
    function()
    return time.process_time() - started_s


def speed(folder):
    print("| Case | uwasim | Bellhop default | Ratio | Converged | Ratio | Accuracy |")
    print("| --- " * 7 + "|")
    ratios = {}
    for name in ARRIVAL_CASES + FIELD_CASES:
        scene = uw.load_scene(FOLDER / f"{name}.env")
        if name in FIELD_CASES:
            errors = [
                field_errors_db(uw.trace_field(scene, mode=mode), name)
                for mode in ("coherent", "incoherent")
            ]
            accuracy = "; ".join(f"{median:.2f}, {tail:.2f} dB" for median, tail in errors)

            def ours(scene=scene):
                return uw.trace_field(scene)
        else:

            def ours(scene=scene):
                return uw.trace(scene.environment, scene.link, frequency_hz=scene.frequency_hz)

            accuracy = f"{unmatched_rows(ours(), f'{name}.csv')} firm rows missed"
        ours_s, theirs_s = math.inf, []
        for beams, step_m in (0, 0), CONVERGED[name]:
            copy_with(FOLDER / f"{name}.env", folder, settings(beams, step_m))
            theirs_s.append(math.inf)
            for _ in range(ROUNDS):
                theirs_s[-1] = min(theirs_s[-1], run_bellhop(folder))
                ours_s = min(ours_s, *(timed(ours) for _ in range(4)))
        ratios[name] = theirs_s[0] / ours_s
        cells = " | ".join(f"{1e3 * each:,.1f} ms | {each / ours_s:,.1f}" for each in theirs_s)
        print(f"| `{name}` | {1e3 * ours_s:.3g} ms | {cells} | {accuracy} |", flush=True)
    for group in ARRIVAL_CASES[:-3], ARRIVAL_CASES[-3:]:
        mean = statistics.geometric_mean(ratios[name] for name in group)
        print(f"Geometric mean against the defaults, {', '.join(group)}: {mean:.0f}")


def bellhop_loss_db(folder, shape):
    data = (folder / "case.shd").read_bytes()
    size = 4 * int(np.frombuffer(data, "<i4", 1)[0])
    rows = range(10, 10 + math.prod(shape[:-1]))
    pressure = np.reshape(
        [np.frombuffer(data, "<c8", shape[-1], row * size) for row in rows], shape
    )
    with np.errstate(divide="ignore"):
        return -20 * np.log10(abs(pressure))


def field_disagreement_db(env, scene, folder, beams, step_m):
    """Return percentiles of the difference on a coarser grid, in the mode of the file."""
    changes = settings(beams, step_m) | {
        "the run type": lambda line: re.sub(r"^(\W*)[REAa]", r"\1C", line),
        "launch angles": "{!r} {!r} /".format(*scene.link.source.fan_deg),
    }
    if scene.beam_width_deg:
        del changes["the number of beams"]
    for what, axis in ("depths", scene.grid.depth_m), ("ranges", scene.grid.range_m):
        if axis.size > 32 and np.allclose(np.diff(axis), axis[1] - axis[0]):
            changes[f"the number of receiver {what}"] = "32"
    copy_with(env, folder, changes)
    if run_bellhop(folder) is None:
        return None
    field, sea = uw.trace_field(uw.load_scene(folder / "case.env")), scene.environment
    theirs, ours = bellhop_loss_db(folder, field.tl_db.shape), field.tl_db
    ranges_m, depths_m = field.range_m, field.depth_m[:, None]
    # Bellhop's beams are cut in half on a boundary, and leak into shadows.
    inside = sea.holds(ranges_m, depths_m - 1e-3) & sea.holds(ranges_m, depths_m + 1e-3)
    inside = inside & (ranges_m != 0) & (abs(ranges_m) < scene.link.source.max_range_m)
    usual_db = np.median(theirs[inside & np.isfinite(theirs)])
    counted = inside & (np.fmin(ours, theirs) < usual_db + 30)
    return np.percentile(np.nan_to_num(abs(ours - theirs)[counted], nan=99, posinf=99), [50, 90])


def agreement(root, folder):
    """Refine Bellhop until it is within 0.3 dB at the median and 2 dB at the 90th percentile."""
    runs = agreed = 0
    for env in sorted(root.rglob("*.env")):
        try:
            scene = uw.load_scene(env)
            uw.trace_field(replace(scene, grid=uw.Grid(range_m=1, depth_m=1)))
        except ValueError as error:
            for companion in env.parent.glob(f"{env.stem}.*"):
                shutil.copyfile(companion, folder / f"case{companion.suffix}")
            try:
                is_run = run_bellhop(folder, 1) is not None
            except subprocess.TimeoutExpired:
                is_run = True
            runs += is_run
            cause = str(error).removeprefix(str(env.parent))
            print(f"{env.stem}: refused{'' if is_run else ', by Bellhop too'}: {cause}")
            continue
        sea = scene.environment
        step_m = min((sea.deepest_m - sea.highest_m) / 50, 50)
        for beams, finer in (2001, 1), (8001, 6), (64001, 2):
            errors = field_disagreement_db(env, scene, folder, beams, step_m / finer)
            if errors is None or (errors < [0.3, 2]).all():
                break
        if errors is None:
            print(f"{env.stem}: runs here, but not in Bellhop")
            continue
        runs, agreed = runs + 1, agreed + (errors < [0.3, 2]).all()
        print(f"{env.stem}: {errors[0]:.2f}, {errors[1]:.2f} dB at {beams} beams", flush=True)
    print(f"{agreed} of the {runs} files that Bellhop runs agree ({agreed / runs:.0%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, cores(1):
        if len(sys.argv) > 1:
            agreement(Path(sys.argv[1]), Path(scratch))
        else:
            speed(Path(scratch))
