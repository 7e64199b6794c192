/* kinhop knn: reads vectors, and writes the nearest rows to each query as the edges of a graph. */
#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What one run holds. */
typedef struct job {
    kinhop_vectors *vectors, *queries, *truth;
    uint64_t query_count;
    uint32_t *rows;
    double *distances;
    kinhop_neighbours found;
    kinhop_knn_result result;
} job;

static const char *name_of(const kinhop_vectors *vectors) {
    kinhop_vectors_origin origin = {.size = sizeof origin};
    kinhop_vectors_get_origin(vectors, &origin);
    return origin.name;
}

static int count_standard_inputs(const settings *given) {
    return is_standard_input(given->operands[0]) + is_standard_input(given->queries) +
           is_standard_input(given->truth);
}

/* Standard input has no ending to be known by, so where it is read, --format is for it alone. */
static kinhop_status read_vectors(kinhop_context *context, const settings *given, const char *path,
                                  kinhop_read_options options, kinhop_vectors **vectors) {
    if (count_standard_inputs(given) > 0)
        options.format = is_standard_input(path) ? given->read.format : NULL;
    return path ? kinhop_vectors_read(context, path, &options, vectors) : KINHOP_OK;
}

static int load(kinhop_context *context, const settings *given, job *work) {
    kinhop_read_options exactly;
    kinhop_read_options_init(&exactly, sizeof exactly);
    exactly.keep_type = true;
    kinhop_status status = check_output(context, given, KINHOP_CONTENT_COLUMNS, given->output);
    if (status == KINHOP_OK)
        status = read_vectors(context, given, given->operands[0], given->read, &work->vectors);
    if (status == KINHOP_OK)
        status = read_vectors(context, given, given->queries, given->read, &work->queries);
    if (status == KINHOP_OK)
        status = read_vectors(context, given, given->truth, exactly, &work->truth);
    return conclude(context, status);
}

/* Finds all that is wrong with the inputs before the search starts. */
static int plan(kinhop_context *context, const settings *given, job *work) {
    kinhop_array vectors = kinhop_vectors_array(work->vectors);
    kinhop_array queries = work->queries ? kinhop_vectors_array(work->queries) : vectors;
    if (queries.columns != vectors.columns)
        return complain(EXIT_FAILED, "%s has %s, but %s has %" PRIu64 ".", name_of(work->queries),
                        count_of(queries.columns, "dimension", "dimensions").text,
                        name_of(work->vectors), vectors.columns);
    uint64_t candidates = vectors.rows - !work->queries;
    work->query_count = queries.rows;
    work->found =
        (kinhop_neighbours){sizeof work->found, work->vectors, work->queries, given->knn.metric,
                            .count = given->k < candidates ? given->k : (uint32_t)candidates};
    double unused;
    return conclude(
        context, work->truth ? kinhop_neighbours_recall(context, &work->found, work->truth, &unused)
                             : KINHOP_OK);
}

static int search(kinhop_context *context, const settings *given, job *work) {
    /* A lone row has no neighbours, but is checked all the same. */
    uint64_t columns = work->found.count ? work->found.count : 1,
             count = work->query_count * columns;
    work->found.rows = work->rows = allocate_array(count, sizeof *work->rows);
    work->found.distances = work->distances = allocate_array(count, sizeof *work->distances);
    if (!work->rows || !work->distances)
        return complain(EXIT_FAILED, "There is not enough memory for %s; lower -k.",
                        count_of(count, "neighbour", "neighbours").text);
    const kinhop_vectors *asking = work->queries ? work->queries : work->vectors;
    kinhop_array vectors = kinhop_vectors_array(work->vectors),
                 queries = kinhop_vectors_array(asking);
    kinhop_array rows =
        kinhop_matrix(work->rows, KINHOP_UINT32, work->query_count, columns, KINHOP_HOST);
    kinhop_array distances =
        kinhop_matrix(work->distances, KINHOP_FLOAT64, work->query_count, columns, KINHOP_HOST);
    kinhop_status status = kinhop_knn(context, &vectors, work->queries ? &queries : NULL,
                                      &given->knn, &rows, &distances, &work->result);
    if (status != KINHOP_BAD_INPUT)
        return conclude(context, status);
    const char *error = kinhop_error(context);
    return complain(EXIT_FAILED, "%s: %s",
                    name_of(strstr(error, "of the queries") ? asking : work->vectors), error);
}

static int report_recall(kinhop_context *context, const job *work) {
    const double nearly_all = 0.999999; /* so that 1 means that none was missed */
    double recall;
    kinhop_status status = kinhop_neighbours_recall(context, &work->found, work->truth, &recall);
    if (status == KINHOP_OK)
        tell("Recall at %u is %.6f against %s.", work->found.count,
             recall < 1 && recall > nearly_all ? nearly_all : recall, name_of(work->truth));
    return conclude(context, status);
}

static int report(kinhop_context *context, const settings *given, const job *work) {
    defer_signals(given->output);
    kinhop_status status = kinhop_write_neighbours(context, &work->found, !given->row_numbers,
                                                   given->output, &given->write);
    resume_signals();
    if (status == KINHOP_OK)
        summarize("Found %s for %s among %s, on the %s,",
                  count_of(work->found.count, "neighbour", "neighbours").text,
                  count_of(work->query_count, "query", "queries").text,
                  describe_vectors(work->vectors).text,
                  work->result.location == KINHOP_GPU ? "GPU" : "CPU");
    int exit_status = conclude_writing(context, status, given->output);
    return exit_status == EXIT_DONE && work->truth ? report_recall(context, work) : exit_status;
}

static int run(kinhop_context *context, const settings *given) {
    if (given->k == 0)
        return complain(EXIT_USAGE, "-k is missing. For example: %s", knn_command.example);
    if (given->knn.recall == 0)
        return complain(EXIT_USAGE, "--recall must be above 0.");
    if (count_standard_inputs(given) > 1)
        return complain(EXIT_USAGE, "Only one input can come from standard input.");

    job work = {.result = {.size = sizeof work.result}};
    int exit_status = load(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = plan(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = search(context, given, &work);
    if (exit_status == EXIT_DONE)
        exit_status = report(context, given, &work);
    if (FREES_AT_EXIT) {
        free(work.rows);
        free(work.distances);
        kinhop_vectors_free(work.vectors);
        kinhop_vectors_free(work.queries);
        kinhop_vectors_free(work.truth);
    }
    return exit_status;
}

static const option_group knn_options = {
    "Searching",
    (const option[]){
        {"k", "K", "how many neighbours for each query (required)", read_count, FIELD(k), .low = 1,
         .high = KINHOP_NONE, .letter = 'k'},
        {"queries", "FILE", "without it each row is a query, and not its own neighbour", read_text,
         FIELD(queries)},
        {"metric", "l2|cosine|ip", "Euclidean (the default), 1 - cos, or minus the inner product",
         read_choice, FIELD(knn.metric)},
        {"output", "FILE", "write to a .tsv, .csv or .npy file", read_text, FIELD(output),
         .letter = 'o'},
        {"row-numbers", NULL, "write rows from 0, even if they have names", read_true,
         FIELD(row_numbers)},
        {"method", "auto|exact", "auto is any method that reaches --recall", read_choice,
         FIELD(knn.method)},
        {"recall", "R", "the least share of true neighbours to find (default: 0.95)", read_real,
         FIELD(knn.recall), .high = 1},
        {"truth", "FILE", "report the recall against these rows (.ivecs, .ibin or .npy)", read_text,
         FIELD(truth)},
        {"memory", "SIZE", "the most GPU memory to take, such as 512M or 4G", read_size,
         FIELD(knn.gpu_bytes)},
        {0}}};

static const option_group vector_format_option = {
    "Reading the vectors (by default, as the files themselves suggest)",
    (const option[]){
        {"format", "npy|csv|" VECTOR_FORMATS, "the files' format", read_word, FIELD(read.format)},
        {0}}};

const command knn_command = {
    .name = "knn",
    .operands = {"VECTORS"},
    .summary = "Find the nearest neighbours of vectors",
    .details = "Writes the columns source, target and distance, nearest first, which is a graph\n"
               "that the other commands read. VECTORS has a row a vector, and is a file (plain\n"
               "or gzip), a folder of parts, or - for standard input.",
    .example = "kinhop knn embeddings.npy -k 10 --metric cosine",
    .groups = {&knn_options, &vector_format_option, &table_options, &vector_options,
               &common_options},
    .run = run};
