"""Prints TorchSig's best rate, in examples a second, at writing and at reading a like dataset.

It gets every advantage: no channel, no compression, the best of its formats, and no start-up.
"""

import random
import sys
import time
from pathlib import Path

from timing import forget_cached
from torchsig.datasets.datasets import StaticTorchSigDataset, TorchSigIterableDataset
from torchsig.utils.data_loading import WorkerSeedingDataLoader
from torchsig.utils.defaults import TorchSigDefaults
from torchsig.utils.file_handlers.hdf5 import HDF5Reader, HDF5Writer
from torchsig.utils.file_handlers.homogeneous_hdf5 import (
    HomogeneousHDF5Reader,
    HomogeneousHDF5Writer,
)
from torchsig.utils.file_handlers.packed_hdf5 import PackedHDF5Reader, PackedHDF5Writer
from torchsig.utils.writer import DatasetCreator

SAMPLES = 4096


def rate(writer: type, examples: int, root: str) -> float:
    metadata = TorchSigDefaults().default_dataset_metadata | {
        "num_iq_samples_dataset": SAMPLES,
        "fft_size": 64,
        "fft_stride": 64,
        "signal_duration_in_samples_min": SAMPLES,
        "signal_duration_in_samples_max": SAMPLES,
        "snr_db_min": -9.0,
        "snr_db_max": 9.0,
    }
    dataset = TorchSigIterableDataset(
        signal_generators=["bpsk", "qpsk", "8psk", "2fsk", "4fsk", "8fsk"], metadata=metadata
    )
    loader = WorkerSeedingDataLoader(dataset, batch_size=64, num_workers=0, collate_fn=list)
    loader.seed(0)
    started_s = time.perf_counter()
    DatasetCreator(
        loader, examples, root, file_handler=writer, multithreading=False, compression=None
    ).create()
    return examples / (time.perf_counter() - started_s)


def shuffled_rate(reader: type, root: str) -> float:
    dataset = StaticTorchSigDataset(
        root=root, file_handler_class=reader, target_labels=["class_index"]
    )
    forget_cached(Path(root))
    started_s = time.perf_counter()
    for index in random.Random(0).sample(range(len(dataset)), len(dataset)):
        dataset[index]
    return len(dataset) / (time.perf_counter() - started_s)


if __name__ == "__main__":
    rate(PackedHDF5Writer, 64, sys.argv[1])  # Compiles its kernels.
    formats = {
        HDF5Writer: HDF5Reader,
        HomogeneousHDF5Writer: HomogeneousHDF5Reader,
        PackedHDF5Writer: PackedHDF5Reader,
    }
    rates = [
        (rate(writer, 1024, sys.argv[1]), shuffled_rate(reader, sys.argv[1]))
        for writer, reader in formats.items()
    ]
    print(rates, file=sys.stderr)
    print(*map(max, zip(*rates, strict=True)))
