"""What components and forests aim for, and the GPU peers' figures from a separate run on an H100.
Times are in milliseconds."""

# By job and graph: the fastest peer, its time, and the target.
GPU = {
    ("wcc", "kron22"): ("ECL-CC", 2.1, 0.5),
    ("wcc", "urand22"): ("Afforest", 2.2, 0.6),
    ("wcc", "road24"): ("ECL-CC", 1.7, 1.0),
    ("mst", "kron22"): ("ECL-MST", 20.3, 6),
    ("mst", "urand22"): ("ECL-MST", 13.0, 6),
    ("mst", "road24"): ("ECL-MST", 8.9, 5),
    ("scc", "kron22d"): ("ECL-SCC", 7.8, 2.5),
    ("scc", "urand22d"): ("ECL-SCC", 7.9, 2.5),
    ("scc", "road24d"): ("one CPU core", 1313, 100),
}
# By job: the peer, and the speed-up over it.
CPU = {"wcc": ("GAP", 1.5), "scc": ("SciPy", 10), "mst": ("SciPy", 10)}
WORKING_SHARE = 1  # of the graph's own bytes
