"""What the graph index aims for, and its peers' figures from a separate run on an H100 with 16 Xeon
cores, with settings picked by hand. Rates are in millions of queries a second, at k = 10."""

ROWS, LARGE_ROWS, QUERIES = 1_000_000, 10_000_000, 10_000  # the sizes to which they apply

# By workload, the time in kinhop's figures, and recall.
GPU_RATES = {
    ("l2-128", "ms", 0.9): 42,
    ("l2-128", "ms", 0.95): 30,
    ("l2-128", "ms", 0.99): 14,
    ("l2-128", "host_ms", 0.9): 26,
    ("l2-128", "host_ms", 0.95): 20,
    ("l2-128", "host_ms", 0.99): 11,
    ("sift", "ms", 0.95): 32,
    ("cos-768", "ms", 0.95): 5,
}
GPU_PEER_RATES = {
    ("l2-128", "ms", 0.9): "GANNS 3.3, GGNN 2.5, SONG 0.16",
    ("l2-128", "ms", 0.95): "GANNS 2.3, GGNN 1.7, SONG 0.10",
    ("l2-128", "ms", 0.99): "GANNS 0.99, GGNN 0.87, SONG 0.07",
    ("l2-128", "host_ms", 0.9): "GANNS 2.4",
    ("l2-128", "host_ms", 0.95): "GANNS 1.8",
    ("l2-128", "host_ms", 0.99): "GANNS 0.88",
    ("sift", "ms", 0.95): "GANNS 1.3",
    ("cos-768", "ms", 0.95): "GGNN 0.30",
}
GPU_BUILD_SECONDS = {
    ("l2-128", "graph"): 0.25,
    ("l2-128", "nsw"): 0.8,
    ("sift", "graph"): 0.25,
    ("cos-768", "graph"): 1.5,
}
GANNS_BUILD_SECONDS = {"l2-128": 1.7, "sift": 3.4, "cos-768": 13}

LARGE_BUILD_SECONDS = 4
LARGE_SHARE_OF_RATE = 0.5
ONE_QUERY_MS = 0.15
HELD_MEMORY, BUILDING_MEMORY = 1.1, 2.2  # in multiples of the vectors, their codes and the graph

CPU_SPEED_UP = 3  # over hnswlib, in building and in searching
HNSWLIB_RATES = {"l2-128": 0.099, "sift": 0.078, "cos-768": 0.018}  # at recall 0.95
HNSWLIB_BUILD_SECONDS = {"l2-128": 32, "sift": 50, "cos-768": 167}
