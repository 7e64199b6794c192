"""What hash tables and `kinhop dedup` aim for, and the GPU peers' figures from a separate run on an
H100. Rates are in billions of keys a second, for an insert, a hit and a miss."""

KEYS = 100_000_000
# By width and load: the best of cuCollections, BGHT and warpcore, and the target.
GPU = {
    "64 0.5": ((10.2, 21.2, 20.6), (12, 24, 24)),
    "64 0.9": ((8.6, 14.6, 7.1), (11, 20, 16)),
    "32 0.5": ((11.4, 24.7, 24.7), (13, 26, 26)),
    "32 0.9": ((9.5, 18.3, 11.5), (12, 23, 20)),
}
OVER_BOOST = 3  # on one thread

LINES = "lines20m"
DEDUP_SECONDS = 0.8
OVER_AWK = 10  # on two cores
BYTES_A_LINE = 48  # beside each distinct line's own, and fixed buffers
