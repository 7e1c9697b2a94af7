"""Measured channels in MATLAB files: the uwa-channels library's format, and Watermark's."""

from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uwasim.core.impulse_response import ImpulseResponse
from uwasim.io.array_files import variables_in
from uwasim.io.outputs import new_files

_WATERMARK_SPEED_MPS = 1500.0
_FADING = "uwasim_fading_time_s"
_NAMES = (
    *("h_hat", "params", "theta_hat", "phi_hat", "f_resamp"),
    *("h", "fs_t", "fs_tau", "fc", "V0", _FADING),
)
_HEADER = (
    b"MATLAB 7.3 MAT-file, Created by: uwasim HDF5 schema 1.00 .".ljust(116) + bytes(9) + b"\x02IM"
)


def read_channel(path: str | PathLike[str]) -> ImpulseResponse:
    """Read a measured time-varying impulse response, for `propagate` or `transmit` to replay.

    Parameters
    ----------
    path
        A `.mat` file from any version of MATLAB, in the format of uwa-channels or of Watermark.

    Returns
    -------
    ImpulseResponse
        The taps, of shape (hydrophone, time, delay), with their rates and carrier.
    """
    file = Path(path)
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    variables = {
        name: variable.whole()
        for name, variable in variables_in(file).items()
        if name.partition(".")[0] in _NAMES and all(variable.shape)
    }
    try:
        if "h_hat" in variables:
            return _from_uwa_channels(variables)
        if "h" in variables:
            return _from_watermark(variables)
    except KeyError as error:
        raise ValueError(f"{file} does not give {error.args[0]}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{file}: {error}") from None
    raise ValueError(
        f"{file} holds no channel: it has neither h_hat (uwa-channels) nor h (Watermark)"
    )


def _number(variables: dict[str, Any], name: str, default: float | None = None) -> float:
    if default is not None and name not in variables:
        return default
    if np.size(variables[name]) != 1:
        raise ValueError(f"{name} must be one number, got shape {np.shape(variables[name])}")
    return float(np.ravel(variables[name])[0])


def _from_uwa_channels(variables: dict[str, Any]) -> ImpulseResponse:
    taps = np.atleast_3d(variables["h_hat"])  # MATLAB drops a last axis of one.
    if taps.ndim > 3:
        raise ValueError(f"h_hat must be [delay, receiver, time], got shape {taps.shape}")
    phase = variables.get("phi_hat", variables.get("theta_hat"))
    return ImpulseResponse(
        taps=taps.transpose(1, 2, 0),
        delay_rate_hz=_number(variables, "params.fs_delay"),
        time_rate_hz=_number(variables, "params.fs_time"),
        carrier_hz=_number(variables, "params.fc"),
        phase_rad=phase.reshape(1, -1) if phase is not None and taps.shape[1] == 1 else phase,
        phase_is_delay="phi_hat" in variables,
        stretch=_number(variables, "f_resamp", 1.0),
        fading_time_s=variables[_FADING].reshape(taps.shape[1]) if _FADING in variables else None,
    )


def _from_watermark(variables: dict[str, Any]) -> ImpulseResponse:
    """V0 is the mean speed at which the range grew, which was resampled out of the taps."""
    return ImpulseResponse(
        taps=variables["h"][None],
        delay_rate_hz=_number(variables, "fs_tau"),
        time_rate_hz=_number(variables, "fs_t"),
        carrier_hz=_number(variables, "fc"),
        stretch=1 / (1 - _number(variables, "V0", 0.0) / _WATERMARK_SPEED_MPS),
        cubic=False,
    )


def write_channel(
    path: str | PathLike[str], response: ImpulseResponse, *, overwrite: bool = False
) -> None:
    """Write a time-varying impulse response in the uwa-channels format, as a MATLAB 7.3 file.

    The format counts delays from the first tap, and has taps follow a cubic spline in time.

    Parameters
    ----------
    path
        The `.mat` file to write.
    response
        The channel, as `sound_channel` or `read_channel` returns it.
    overwrite
        Whether an existing file may be replaced.
    """
    with new_files(Path(path), overwrite=overwrite) as (draft,):
        with h5py.File(draft, "w", userblock_size=512) as file:
            pairs = np.ascontiguousarray(response.taps.transpose(1, 0, 2))
            _store(file, "h_hat", pairs.view([("real", "<f4"), ("imag", "<f4")]), "single")
            params = file.create_group("params")
            params.attrs["MATLAB_class"] = np.bytes_("struct")
            _store(params, "fs_delay", [[float(response.delay_rate_hz)]])
            _store(params, "fs_time", [[float(response.time_rate_hz)]])
            _store(params, "fc", [[float(response.carrier_hz)]])
            _store(file, "version", [[1.0]])
            if response.phase_rad is not None:
                _store(
                    file,
                    "phi_hat" if response.phase_is_delay else "theta_hat",
                    response.phase_rad.T,
                )
            if response.fading_time_s is not None:
                _store(file, _FADING, [response.fading_time_s])
            if response.stretch != 1:
                _store(file, "f_resamp", [[response.stretch]])
        with draft.open("r+b") as start:
            start.write(_HEADER)


def _store(group: Any, name: str, values: Any, kind: str = "double") -> None:
    group.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_(kind)
