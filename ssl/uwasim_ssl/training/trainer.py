"""The training loop that every task and stage uses."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uwasim.core import Progress, Singles
from uwasim_ssl.features.batches import MEMORY_BYTES, Batch, Batches
from uwasim_ssl.methods.stage import Stage
from uwasim_ssl.training import distributed
from uwasim_ssl.training.backend import Backend
from uwasim_ssl.training.checkpoint import (
    Checkpoint,
    Tensors,
    load_checkpoint,
    on_cpu,
    save_checkpoint,
)

CHECKPOINT_EVERY_S = 10.0  # Longer for a large model, so that saving takes 5% at most.
_CHECKS = 10  # Of a stage that keeps its last weights.
_MAX_GRADIENT_NORM = 5.0

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Position:
    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_loss: float = math.inf
    recent_loss: float = 0.0
    recent_steps: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


class CheckpointedTrainer:
    """The `Trainer`. It trains stages in turn, and skips what a checkpoint shows to be done.

    The checkpoint is read at the first stage, so that it overrides all that was set up before.
    """

    def __init__(
        self,
        model: nn.Module,
        *,
        backend: Backend,
        seed: int,
        batch_size: int,
        checkpoint: Path,
        on_progress: Progress,
    ) -> None:
        backend.place(model)
        self._model, self._backend, self._seed, self._batch_size = model, backend, seed, batch_size
        self._path, self._on_progress = checkpoint, on_progress
        self._saved_at_s, self._saving_s = time.monotonic(), 0.0
        self._attached = nn.ModuleList()
        self._resumed: Checkpoint | None = None
        self._reached: set[str] = set()
        self.finished: dict[str, Any] = {}

    @property
    def device(self) -> torch.device:
        return self._backend.device

    @property
    def is_catching_up(self) -> bool:
        """Whether the weights are a checkpoint's from later than the stages asked for so far."""
        return self._is_under_way or not self.finished.keys() <= self._reached

    @property
    def _is_under_way(self) -> bool:
        return self._resumed is not None and "position" in self._resumed.facts

    def attach(self, module: nn.Module) -> None:
        if self._reached:
            raise ValueError("a module must be attached before the first stage is fitted")
        self._backend.place(module)
        self._attached.append(module)

    def pooled(self, values: Tensor) -> tuple[Tensor, int]:
        return distributed.pooled(values)

    @torch.no_grad()
    def outputs(self, module: nn.Module, data: Batches) -> Batches:
        module.eval()
        parts: list[Singles] = []
        done, count = 0, len(data)
        self._on_progress("embeddings", 0, count)
        for inputs, _ in data.in_order(self._batch_size):
            parts.append(self._backend.run(module, inputs[: count - done]).cpu().numpy())
            done += len(parts[-1])
            count = max(min(count, MEMORY_BYTES // (2 * parts[-1][0].nbytes)), done)
            self._on_progress("embeddings", done, count)
            if done == count:
                break
        return Batches.of(np.concatenate(parts), data.labels[:done])

    def fit(self, stage: Stage) -> None:
        if stage.name in self._reached:
            raise ValueError(f"two stages are named {stage.name}; each needs a name of its own")
        if not self._reached:
            self._restore()
        self._reached.add(stage.name)
        if stage.name in self.finished:
            return
        size = min(stage.batch_size, len(stage.train)) // distributed.count() * distributed.count()
        if distributed.count() > 1 and size < 2 * distributed.count():
            raise ValueError(
                f"{distributed.count()} processes need batches of {2 * distributed.count()} or more"
            )
        steps_per_epoch = len(stage.train) // size
        steps = stage.epochs * steps_per_epoch if stage.epochs else math.inf
        steps = min(steps, stage.steps or math.inf)
        optimiser = torch.optim.AdamW(
            stage.module.parameters(), weight_decay=stage.weight_decay, fused=True
        )
        scaler = torch.GradScaler(
            self._backend.device.type, enabled=self._backend.dtype == torch.float16
        )
        stage.module.train()
        position, best = self._resume(optimiser, scaler)
        shared = replace(stage, module=distributed.parallel(stage.module))

        def share_done(step: float) -> float:
            return max(step / steps, position.seconds / (stage.seconds or math.inf))

        self._on_progress(stage.name, int(1000 * min(share_done(position.step), 0.999)), 1000)
        clock_s = time.monotonic()
        for batch in self._batches(stage, size, position.step):
            # Seeding each step makes dropout and augmentation the same after a resume.
            self._backend.seed(
                int(self._rng(0, position.step).integers(2**63)) + distributed.index()
            )
            checks_done = int(_CHECKS * share_done(position.step))
            rate = stage.learning_rate * stage.schedule(
                share_done(position.step + 0.5), position.step // steps_per_epoch
            )
            position.recent_loss += self._step(shared, batch, optimiser, scaler, rate)
            position.recent_steps += 1
            position.step += 1
            position.seconds, clock_s = (
                position.seconds + time.monotonic() - clock_s,
                time.monotonic(),
            )
            if stage.seconds:
                position.seconds = distributed.agreed(position.seconds)
            share = share_done(position.step)
            due = position.step % steps_per_epoch == 0
            if stage.keep_last:
                due = int(_CHECKS * share) > checks_done
            if (due or share >= 1) and self._validate(stage, position, steps_per_epoch, share):
                best = on_cpu(stage.module.state_dict())
            self._on_progress(stage.name, int(1000 * min(share, 1)), 1000)
            if share >= 1:
                break
            if time.monotonic() - self._saved_at_s >= CHECKPOINT_EVERY_S * max(
                2 * self._saving_s, 1
            ):
                moments = {
                    f"{index}/{name}": value
                    for index, state in optimiser.state_dict()["state"].items()
                    for name, value in state.items()
                }
                self._save(
                    {"best": best, "optimiser": moments},
                    position=asdict(position),
                    scaler=scaler.state_dict(),
                )

        if not best or (stage.keep_last and position.best_step < position.step):
            raise ValueError(f"training the {stage.name} diverged; lower the learning rate")
        stage.module.load_state_dict(best)
        self.finished[stage.name] = {
            "examples": len(stage.train),
            "epochs": position.step / steps_per_epoch,
            "chosen_epoch": position.best_step / steps_per_epoch,
            "validation_loss": position.best_loss,
            "history": position.history,
        }
        self._save({})

    def _restore(self) -> None:
        saved = load_checkpoint(self._path)
        distributed.wait_for_all()  # Nobody may save a newer one before all have read this.
        if saved is None:
            return
        for group, tensors in self._state().items():
            if _shapes(saved.groups.get(group, {})) != _shapes(tensors):
                logger.warning("%s is of another network, so training starts again.", self._path)
                return
        self._model.load_state_dict(saved.groups["model"])
        self._attached.load_state_dict(saved.groups.get("attached", {}))
        self._resumed, self.finished = saved, saved.facts["finished"]

    def _state(self) -> dict[str, Tensors]:
        return {"model": self._model.state_dict(), "attached": self._attached.state_dict()}

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self._seed, spawn_key=(len(self.finished), *key))
        )

    def _batches(self, stage: Stage, size: int, step: int) -> Iterator[Batch]:
        first_epoch, skipped = divmod(step, len(stage.train) // size)
        for epoch in count(first_epoch):
            yield from islice(stage.train.shuffled(size, self._rng(1, epoch)), skipped, None)
            skipped = 0

    def _loss(self, stage: Stage, batch: Batch) -> Tensor:
        inputs, labels = batch
        outputs = distributed.gathered(
            self._backend.run(stage.module, inputs[distributed.own_part(len(inputs))])
        )
        return stage.loss(outputs, torch.from_numpy(labels).to(outputs.device))

    def _step(
        self,
        stage: Stage,
        batch: Batch,
        optimiser: torch.optim.Optimizer,
        scaler: torch.GradScaler,
        rate: float,
    ) -> float:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss = self._loss(stage, batch)
        torch.autograd.backward(scaler.scale(loss))
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(stage.module.parameters(), _MAX_GRADIENT_NORM)
        scaler.step(optimiser)
        scaler.update()
        stage.after_step()
        return loss.item()

    @torch.no_grad()
    def _validate(
        self, stage: Stage, position: _Position, steps_per_epoch: int, share: float
    ) -> bool:
        """Note the loss on the validation split, and tell whether to keep these weights."""
        distributed.share_buffers(stage.module)
        figures = stage.check(share)
        stage.module.eval()
        outputs = [
            self._backend.run(stage.module, inputs)
            for inputs, _ in stage.validation.in_order(stage.batch_size)
        ]
        labels = torch.from_numpy(stage.validation.labels).to(self._backend.device)
        # A contrastive loss depends on the company that an example keeps, so groups are fixed.
        groups = max(len(labels) // 1024, 1)
        parts = zip(
            torch.cat(outputs).tensor_split(groups), labels.tensor_split(groups), strict=True
        )
        loss = distributed.agreed(float(np.mean([stage.loss(*part).item() for part in parts])))
        stage.module.train()
        if math.isfinite(loss + position.recent_loss):
            train_loss = position.recent_loss / position.recent_steps
            epoch = position.step / steps_per_epoch
            position.history.append(
                {"epoch": epoch, "train_loss": train_loss, "validation_loss": loss} | figures
            )
        position.recent_loss, position.recent_steps = 0.0, 0
        if improved := loss < (math.inf if stage.keep_last else position.best_loss):
            position.best_step, position.best_loss = position.step, loss
        return improved

    def _resume(
        self, optimiser: torch.optim.Optimizer, scaler: torch.GradScaler
    ) -> tuple[_Position, Tensors]:
        resumed, self._resumed = self._resumed if self._is_under_way else None, None
        if resumed is None:
            return _Position(), {}
        state = optimiser.state_dict()
        for key, value in resumed.groups["optimiser"].items():
            index, name = key.split("/")
            state["state"].setdefault(int(index), {})[name] = value
        optimiser.load_state_dict(state)
        # Fused steps walk weights and moments in the order of memory, which may be channels-last.
        for weight, moments in optimiser.state.items():
            for name in moments.keys() - {"step"}:
                moments[name] = torch.empty_like(weight).copy_(moments[name])
        if resumed.facts["scaler"]:
            scaler.load_state_dict(resumed.facts["scaler"])
        return _Position(**resumed.facts["position"]), resumed.groups.get("best", {})

    def _save(self, groups: dict[str, Tensors], **facts: Any) -> None:
        if distributed.index() > 0:
            return
        started_s = time.monotonic()
        groups = groups | self._state()
        save_checkpoint(self._path, Checkpoint(groups, facts | {"finished": self.finished}))
        self._saved_at_s = time.monotonic()
        self._saving_s = self._saved_at_s - started_s


def _shapes(tensors: Tensors) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
