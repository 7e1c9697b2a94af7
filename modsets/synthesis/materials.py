"""Everything that examples are made from."""

from pathlib import Path

import numpy as np

from modsets.recipes.files import load_recipe
from modsets.recipes.recipe import Recipe
from modsets.recipes.sections.channel import CHANNEL_KINDS
from modsets.recipes.sections.water import PROFILE_KINDS
from modsets.recipes.values import NOISE_CLASS
from modsets.synthesis.channels import ChannelSupply, NamedChannels, SimulatedChannels
from modsets.synthesis.rng import Streams
from uwasim.io import read_cast
from uwasim.noise import require_clear_choice
from uwasim.waveforms import WAVEFORM_FAMILIES


class Materials:
    """A recipe and a seed, with the files that the recipe names read and checked."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**63):
            raise ValueError(f"the seed must be a whole number from 0 to 2**63 - 1, got {seed}")
        self.seed = int(seed)
        self.notes: list[str] = []
        for choice in recipe.background.noise:
            require_clear_choice(choice)
        for path, kinds in (
            (recipe.water.cast_path, PROFILE_KINDS),
            (recipe.propagation.channel_path, CHANNEL_KINDS),
        ):
            if path is not None and not Path(path).exists():
                raise ValueError(
                    f"{path} is neither a path that exists nor one of {', '.join(kinds)}"
                )

        self.cast = None if recipe.water.cast_path is None else read_cast(recipe.water.cast_path)
        if (
            self.cast is not None
            and (bottom_m := float(self.cast.depth_m[-1])) < recipe.geometry.water_depth_m[1]
        ):
            self.notes.append(f"The cast ends at {bottom_m:.4g} m, so the water is no deeper.")
            try:
                recipe = load_recipe(
                    recipe, water_depth_m=np.minimum(recipe.geometry.water_depth_m, bottom_m)
                )
            except ValueError as error:
                raise ValueError(f"{error}, where the cast ends") from None
        fall_m = recipe.geometry.range_m[1] * np.tan(np.radians(recipe.seabed.seabed_slope_deg[1]))
        if (
            self.cast is not None
            and recipe.geometry.water_depth_m[1] + fall_m > self.cast.depth_m[-1]
        ):
            raise ValueError(
                f"the seabed slopes down to {recipe.geometry.water_depth_m[1] + fall_m:.4g} m, "
                f"below the cast's end at {self.cast.depth_m[-1]:.4g} m; lower water_depth_m"
            )
        self.recipe = recipe
        self.streams = Streams(recipe, self.seed)
        self.fleet = recipe.fleet
        self.frame_shape = (recipe.geometry.hydrophones, recipe.signal.samples)[
            recipe.geometry.hydrophones == 1 :
        ]
        self.measured = None
        self.channels: ChannelSupply
        if recipe.propagation.channel_path:
            from modsets.synthesis.measured_channel import MeasuredChannel

            self.channels = self.measured = MeasuredChannel(recipe, self.streams)
        elif recipe.propagation.is_simulated:
            self.channels = SimulatedChannels(recipe, self.cast)
        else:
            self.channels = NamedChannels(recipe, self.streams)

        self.own = None
        # Frames of noise alone take every step that the others do, and then lose their signal.
        self.families = {**WAVEFORM_FAMILIES, NOISE_CLASS: WAVEFORM_FAMILIES["bpsk"]}
        if recipe.dataset.own_waveforms:
            from modsets.synthesis.custom_waveforms import OwnWaveforms

            self.own = OwnWaveforms(recipe)
            self.families |= self.own.families
            self.notes += self.own.notes

        self.recorded = None
        if recipe.background.noise_path is not None:
            from modsets.synthesis.noise_files import NoiseFiles

            self.recorded = NoiseFiles(Path(recipe.background.noise_path), recipe)
            self.notes += self.recorded.notes
        owners = self.measured, self.recorded
        self.ingredients = [owner.ingredients for owner in owners if owner]
        self.ingredients += self.own.ingredients if self.own else []
