"""What matching aims for, and the peers' figures from a separate run on an H100 with 16 cores.
Times are in milliseconds."""

# By graph and query: the fastest peer, its time, and the target.
COUNTS = {
    "hprd": ("RapidMatch", 37, 18),
    "yeast": ("RapidMatch", 2800, 100),
    "kron18/triangle": ("G2Miner", 2.6, 2),
    "kron18/diamond": ("G2Miner", 11, 8),
    "kron18/clique4": ("G2Miner", 36, 25),
    "kron18/cycle4": ("G2Miner", 3100, 50),
    "kron20/clique5": ("RapidMatch", 8400, 200),
    "kron20/wheel5": ("RapidMatch", 19000, 200),
    "kron20/house5": ("RapidMatch", 62000, 200),
    "kron20/clique6": ("RapidMatch", 37000, 200),
}
# By the CPU's threads: the speed-up over RapidMatch.
CPU = {"cpu1": 1, "cpu": 10}
