"""What shortest paths aim for, and the GPU peers' figures from a separate run on an H100, with
settings picked by hand. Times are in milliseconds."""

# By job and graph: the fastest peer, its time, and the target.
GPU = {
    ("bfs", "kron22"): ("Gardenia", 0.86, 0.45),
    ("bfs", "urand22"): ("Gardenia", 0.97, 0.6),
    ("bfs", "road24"): ("GraphIt", 52, 25),
    ("bfs", "kron24"): ("Gardenia", 2.0, 1.2),
    ("sssp", "kron22"): ("GraphIt", 10.5, 4),
    ("sssp", "urand22"): ("GraphIt", 10.0, 5),
    ("sssp", "road24"): ("ADDS", 49, 30),
    ("apsp", "kron13"): ("ECL-APSP", 80, 10),
    ("apsp", "road13"): ("ECL-APSP", 80, 20),
}
CPU_SPEED_UP = 1.5  # over GAP
WORKING_BYTES = 32  # a vertex, for one search
