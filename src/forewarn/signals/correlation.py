"""How many independent observations a slowly moving series is worth."""

import numpy as np

from forewarn.arrays import Floats


def effective_size(series: Floats) -> Floats:
    """n / (1 + 2 x the autocorrelations up to the first negative one), along the last axis.

    Bayley and Hammersley (1946). NaN counts as no observation.
    """
    known = ~np.isnan(series)
    count = np.maximum(known.sum(axis=-1), 1)
    centred = np.where(known, series - (np.nansum(series, axis=-1) / count)[..., None], 0.0)
    length = series.shape[-1]
    spectrum = np.fft.rfft(centred, 2 ** int(np.ceil(np.log2(2 * length))))
    covariance = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[..., :length]
    correlation = covariance[..., 1:] / np.maximum(covariance[..., :1], np.finfo(float).tiny)
    leading = np.logical_and.accumulate(correlation > 0, axis=-1)
    size: Floats = count / (1 + 2 * (correlation * leading).sum(axis=-1))
    return size
