"""Indicators of plain arrays, from a spectrum that SciPy computes and the product does not."""

import numpy as np
import torch
from scipy.signal import periodogram

from fsm3.features.indicators import measure, plan_sums
from fsm3.features.spectra import bands, usable_bins


def indicators_of(windows, rate_hz, measure=measure):
    """(..., samples) to (..., K)."""
    flat = np.asarray(windows, np.float64).reshape(-1, np.shape(windows)[-1])
    centred = flat - flat.mean(axis=1, keepdims=True)
    frequencies, density = periodogram(centred, rate_hz, "hann", detrend=False)
    waveform, power = (torch.from_numpy(array).float() for array in (centred, density * frequencies[1]))
    sums = plan_sums(flat.shape[1], float(rate_hz), torch.device("cpu"))
    return (
        measure(waveform, power, bands(*usable_bins(power)), sums)
        .numpy()
        .reshape(*np.shape(windows)[:-1], -1)
    )


def sine(frequency_hz, rate_hz, peak=1.0):
    """One second of it."""
    return (peak * np.sin(2 * np.pi * frequency_hz * np.arange(rate_hz) / rate_hz)).astype(np.float32)


def noise(shape, rms=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, rms, shape).astype(np.float32)
