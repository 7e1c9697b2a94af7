"""Prints TorchSig's best rate, in examples a second, at generating and writing a like dataset.

It gets every advantage: no channel, no compression, the best of its writers, and no start-up.
"""

import sys
import time

from torchsig.datasets.datasets import TorchSigIterableDataset
from torchsig.utils.data_loading import WorkerSeedingDataLoader
from torchsig.utils.defaults import TorchSigDefaults
from torchsig.utils.file_handlers.hdf5 import HDF5Writer
from torchsig.utils.file_handlers.homogeneous_hdf5 import HomogeneousHDF5Writer
from torchsig.utils.file_handlers.packed_hdf5 import PackedHDF5Writer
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


if __name__ == "__main__":
    rate(PackedHDF5Writer, 64, sys.argv[1])  # Compiles its kernels.
    rates = {
        writer.__name__: rate(writer, 1024, sys.argv[1])
        for writer in (HDF5Writer, HomogeneousHDF5Writer, PackedHDF5Writer)
    }
    print(rates, file=sys.stderr)
    print(max(rates.values()))
