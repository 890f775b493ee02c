"""The levels that several layers share."""

from scipy.special import ndtri

# What is less probable than this is not put down to chance.
UNLIKELY = 1e-3
# The same level, for a Gaussian statistic: about three.
STANDARD_ERRORS = float(-ndtri(UNLIKELY))
# How far real labels stray from a rate or a pattern that holds, as a share.
ROUGHLY = 0.05
# Far above the rounding of float64, and far below any difference that is meant.
ROUNDING = 1e-9
# The same for float32, which keeps some two digits of what is this small.
TOLERANCE = 1e-5
# A matrix with a smaller share of entries that are not zero is treated as sparse.
SPARSE = 0.1
# A statistic of pairs is taken on as many rows as need this many multiplications.
MOST_WORK = 10**7
