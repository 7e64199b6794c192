/* Times cuSPARSE's product of a workload's link matrix and a vector, as a peer for a PageRank step:
 * 32-bit indices, preprocessed, and the faster of its two algorithms for CSR. Each precision prints
 * a line of JSON, and gives up if the product is wrong. */
#include "buffers.h"
#include "support.h"

#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PRODUCTS = 20 /* in a sample, so that waiting for the GPU once costs nothing */
};

/* Entry (v, u) is 1 / degree(u), so a symmetric workload's rows are those of the link matrix. */
typedef struct product {
    workload input;
    cusparseHandle_t handle;
    void *offsets;
    void *columns;

    bool narrow;
    double *expected;
    void *values;
    void *x;
    void *y;
} product;

static void check(bool succeeded, const char *call, const char *reason) {
    if (!succeeded)
        give_up("%s failed: %s.", call, reason);
}

static void check_sparse(cusparseStatus_t status, const char *call) {
    check(status == CUSPARSE_STATUS_SUCCESS, call, cusparseGetErrorString(status));
}

static void check_cuda(cudaError_t error, const char *call) {
    check(error == cudaSuccess, call, cudaGetErrorString(error));
}

#define SPARSE(call) check_sparse(call, #call)
#define CUDA(call) check_cuda(call, #call)

static size_t value_bytes(const product *job) {
    return job->narrow ? sizeof(float) : sizeof(double);
}

static void set_value(const product *job, void *values, uint64_t index, double value) {
    if (job->narrow)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
}

static double x_at(uint64_t vertex) {
    return (double)(1 + vertex % 7);
}

static void upload_pattern(product *job) {
    const workload *input = &job->input;
    if (!input->symmetric || input->arc_count > INT32_MAX)
        give_up("The workload must be symmetric, with fewer than 2^31 arcs.");
    int32_t *offsets = allocate((input->vertex_count + 1) * sizeof *offsets);
    for (uint64_t vertex = 0; vertex <= input->vertex_count; vertex++)
        offsets[vertex] = (int32_t)input->offsets[vertex];
    job->offsets = move_to(KINHOP_GPU, offsets, (input->vertex_count + 1) * sizeof *offsets);
    size_t bytes = input->arc_count * sizeof *input->targets;
    job->columns = new_buffer(bytes, KINHOP_GPU);
    CUDA(cudaMemcpy(job->columns, input->targets, bytes, cudaMemcpyHostToDevice));
}

/* Also works out the product on the host. */
static void upload_values(product *job) {
    const workload *input = &job->input;
    uint64_t count = input->vertex_count;
    double *inverse_degrees = allocate(count * sizeof *inverse_degrees);
    void *x = allocate(count * value_bytes(job));
#pragma omp parallel for
    for (uint64_t vertex = 0; vertex < count; vertex++) {
        inverse_degrees[vertex] = 1 / fmax((double)degree_of(input, vertex), 1);
        set_value(job, x, vertex, x_at(vertex));
    }
    void *values = allocate(input->arc_count * value_bytes(job));
#pragma omp parallel for schedule(dynamic, 4096)
    for (uint64_t vertex = 0; vertex < count; vertex++) {
        double sum = 0;
        for (uint64_t arc = input->offsets[vertex]; arc < input->offsets[vertex + 1]; arc++) {
            double value = inverse_degrees[input->targets[arc]];
            set_value(job, values, arc, value);
            sum += value * x_at(input->targets[arc]);
        }
        job->expected[vertex] = sum;
    }
    free(inverse_degrees);
    job->values = move_to(KINHOP_GPU, values, input->arc_count * value_bytes(job));
    job->x = move_to(KINHOP_GPU, x, count * value_bytes(job));
    job->y = new_buffer(count * value_bytes(job), KINHOP_GPU);
}

static void check_product(const product *job) {
    uint64_t count = job->input.vertex_count;
    void *y = allocate(count * value_bytes(job));
    copy_to_host(y, job->y, count * value_bytes(job), KINHOP_GPU);
    double error = 0;
    double total = 0;
    for (uint64_t vertex = 0; vertex < count; vertex++) {
        double found = job->narrow ? ((float *)y)[vertex] : ((double *)y)[vertex];
        error += fabs(found - job->expected[vertex]);
        total += job->expected[vertex];
    }
    free(y);
    if (!(error <= total * (job->narrow ? 1e-5 : 1e-12)))
        give_up("The product is wrong: its relative error is %g.", error / total);
}

/* Preprocessing is kept in the matrix's descriptor, so each algorithm gets a new one. */
static double time_product(const product *job, cusparseSpMVAlg_t algorithm) {
    static const float narrow_scalars[] = {1, 0};
    static const double wide_scalars[] = {1, 0};
    const void *one = job->narrow ? (const void *)&narrow_scalars[0] : &wide_scalars[0];
    const void *zero = job->narrow ? (const void *)&narrow_scalars[1] : &wide_scalars[1];
    cudaDataType type = job->narrow ? CUDA_R_32F : CUDA_R_64F;
    cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    int64_t count = (int64_t)job->input.vertex_count;

    cusparseSpMatDescr_t matrix = NULL;
    cusparseDnVecDescr_t x = NULL;
    cusparseDnVecDescr_t y = NULL;
    CUDA(cudaMemset(job->y, 0, count * value_bytes(job)));
    SPARSE(cusparseCreateCsr(&matrix, count, count, (int64_t)job->input.arc_count, job->offsets,
                             job->columns, job->values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                             CUSPARSE_INDEX_BASE_ZERO, type));
    SPARSE(cusparseCreateDnVec(&x, count, job->x, type));
    SPARSE(cusparseCreateDnVec(&y, count, job->y, type));
    size_t bytes = 0;
    SPARSE(cusparseSpMV_bufferSize(job->handle, plain, one, matrix, x, zero, y, type, algorithm,
                                   &bytes));
    void *space = new_buffer(bytes + 1, KINHOP_GPU);
    SPARSE(cusparseSpMV_preprocess(job->handle, plain, one, matrix, x, zero, y, type, algorithm,
                                   space));
    CUDA(cudaDeviceSynchronize());

    samples timings = {0};
    while (wants_more(&timings)) {
        double start = now_ms();
        for (int i = 0; i < PRODUCTS; i++)
            SPARSE(
                cusparseSpMV(job->handle, plain, one, matrix, x, zero, y, type, algorithm, space));
        CUDA(cudaDeviceSynchronize());
        add_sample(&timings, now_ms() - start);
    }
    check_product(job);
    SPARSE(cusparseDestroySpMat(matrix));
    SPARSE(cusparseDestroyDnVec(x));
    SPARSE(cusparseDestroyDnVec(y));
    free_buffer(space, KINHOP_GPU);
    return median(&timings) / PRODUCTS;
}

int main(int argc, char **argv) {
    if (argc < 3)
        give_up("Usage: bench_cusparse GRAPH.csr float32|float64...");
    product job = {.input = open_workload(argv[1])};
    job.expected = allocate(job.input.vertex_count * sizeof *job.expected);
    upload_pattern(&job);
    SPARSE(cusparseCreate(&job.handle));
    for (int task = 2; task < argc; task++) {
        job.narrow = strcmp(argv[task], "float32") == 0;
        if (!job.narrow && strcmp(argv[task], "float64") != 0)
            give_up("The precision must be float32 or float64, not %s.", argv[task]);
        upload_values(&job);
        double first = time_product(&job, CUSPARSE_SPMV_CSR_ALG1);
        double second = time_product(&job, CUSPARSE_SPMV_CSR_ALG2);
        printf("{\"task\": \"%s\", \"step_ms\": %.5g, \"alg1_ms\": %.5g, \"alg2_ms\": %.5g}\n",
               argv[task], fmin(first, second), first, second);
        fflush(stdout);
        free_buffer(job.values, KINHOP_GPU);
        free_buffer(job.x, KINHOP_GPU);
        free_buffer(job.y, KINHOP_GPU);
    }
    SPARSE(cusparseDestroy(job.handle));
    free_buffer(job.offsets, KINHOP_GPU);
    free_buffer(job.columns, KINHOP_GPU);
    free(job.expected);
    return 0;
}
