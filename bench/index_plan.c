/* See index_plan.h. */
#include "index_plan.h"

#include "support.h"

#include <getopt.h>
#include <stdlib.h>

const char INDEX_USAGE[] =
    "Usage: bench_index cpu|gpu FOLDER l2|cosine [FLAG...] TASK...\n"
    "Tasks, which share one index where they can:\n"
    "  build     the time of building from host memory, and of its phases\n"
    "  recall    a batch's time for each k and asked recall; on the GPU, also host to host\n"
    "  sweep     a batch's time and recall for each k and beam, likewise\n"
    "  one       the time of one query, host to host\n"
    "  memory    the bytes taken on the device, in a build of its own\n"
    "  capped    a build and a search with so little of the GPU that the vectors stay on the host\n"
    "  profile   one batch, for the first k and beam, and its phases\n"
    "Flags:\n"
    "  --method graph|nsw, --degree D, --build-beam L    default: the library's\n"
    "  --k K,...         default: 1,10,100\n"
    "  --recalls R,...   default: 0.9,0.95,0.99\n"
    "  --beams L,...     default: rising from k until the recall is 0.995\n"
    "  --queries N       default: all\n"
    "  --repeats N       of each timing, up to 15; default: as many as there is time for\n"
    "  --gpu-mib N       for capped; default: the codes, the graph and half of the vectors";

static const struct option FLAGS[] = {
    {"method", required_argument, NULL, 'm'},     {"degree", required_argument, NULL, 'd'},
    {"build-beam", required_argument, NULL, 'B'}, {"k", required_argument, NULL, 'k'},
    {"recalls", required_argument, NULL, 'r'},    {"beams", required_argument, NULL, 'b'},
    {"queries", required_argument, NULL, 'q'},    {"repeats", required_argument, NULL, 'n'},
    {"gpu-mib", required_argument, NULL, 'g'},    {0}};

static const char BEAMS[] = "4,6,8,10,12,14,16,20,24,28,32,40,48,64,80,100,128,160,192,256,384,512";

static number_list read_list(const char *text, double least, double most) {
    number_list list = {0};
    for (char *end = NULL; !end || *end; text = end + 1) {
        double value = strtod(text, &end);
        if (end == text || (*end && *end != ',') || !(value >= least && value <= most) ||
            list.count == MAX_LISTED)
            give_up("%s", INDEX_USAGE);
        list.values[list.count++] = value;
    }
    return list;
}

static uint32_t read_count(const char *text, uint32_t most) {
    number_list list = read_list(text, 1, most);
    if (list.count > 1)
        give_up("%s", INDEX_USAGE);
    return (uint32_t)list.values[0];
}

static void read_flag(index_plan *plan, int flag, const char *text) {
    switch (flag) {
    case 'm':
        plan->build.method =
            is_second(text, "graph", "nsw", INDEX_USAGE) ? KINHOP_KNN_NSW : KINHOP_KNN_GRAPH;
        break;
    case 'd':
        plan->build.degree = read_count(text, KINHOP_MAX_DEGREE);
        break;
    case 'B':
        plan->build.beam = read_count(text, KINHOP_MAX_BUILD_BEAM);
        break;
    case 'k':
        plan->ks = read_list(text, 1, KINHOP_MAX_GRAPH_K);
        break;
    case 'r':
        plan->recalls = read_list(text, 0, 1);
        break;
    case 'b':
        plan->beams = read_list(text, 1, KINHOP_MAX_BEAM);
        plan->enough_recall = 1;
        break;
    case 'q':
        plan->queries = read_count(text, UINT32_MAX);
        break;
    case 'n':
        plan->repeats = (int)read_count(text, MAX_SAMPLES);
        break;
    case 'g':
        plan->gpu_bytes = (uint64_t)read_count(text, UINT32_MAX) << 20;
        break;
    default:
        give_up("%s", INDEX_USAGE);
    }
}

index_plan read_index_plan(int argc, char **argv) {
    index_plan plan = {.queries = UINT64_MAX,
                       .ks = {3, {1, 10, 100}},
                       .recalls = {3, {0.9, 0.95, 0.99}},
                       .beams = read_list(BEAMS, 1, KINHOP_MAX_BEAM),
                       .enough_recall = 0.995};
    kinhop_index_options_init(&plan.build, sizeof plan.build);
    for (int flag; (flag = getopt_long(argc, argv, "", FLAGS, NULL)) != -1;)
        read_flag(&plan, flag, optarg);
    if (argc - optind < 4)
        give_up("%s", INDEX_USAGE);
    char **words = argv + optind;
    plan.location = is_second(words[0], "cpu", "gpu", INDEX_USAGE) ? KINHOP_GPU : KINHOP_HOST;
    plan.folder = words[1];
    plan.build.metric =
        is_second(words[2], "l2", "cosine", INDEX_USAGE) ? KINHOP_METRIC_COSINE : KINHOP_METRIC_L2;
    plan.tasks = words + 3;
    return plan;
}
