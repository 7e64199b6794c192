/* kinhop devices: lists what --device can name, and says why when the GPU cannot be used. */
#include "cli.h"

static void print_gpu(kinhop_context *context, int gpu) {
    kinhop_gpu_info info = {.size = sizeof info};
    bool usable = kinhop_gpu_describe(context, gpu, &info) == KINHOP_OK;
    printf("gpu:%d\t%s\t", gpu, usable ? "yes" : "no");
    if (usable)
        printf("%s, %.1f GiB, sm_%d, %d multiprocessors\n", info.name,
               (double)info.memory_bytes / (1 << 30), info.compute_capability,
               info.multiprocessors);
    else
        puts(kinhop_error(context));
}

static int run(kinhop_context *context, const settings *given) {
    (void)given;
    printf("device\tusable\tdescription\ncpu\tyes\t%s, %s\n",
           count_of((uint64_t)kinhop_context_threads(context), "thread", "threads").text,
           kinhop_cpu_instructions());
    int count = 0;
    if (kinhop_gpu_count(context, &count) != KINHOP_OK)
        printf("gpu\tno\t%s\n", kinhop_error(context));
    for (int gpu = 0; gpu < count; gpu++)
        print_gpu(context, gpu);
    return EXIT_DONE;
}

const command devices_command = {.name = "devices",
                                 .summary = "List the CPU and the GPUs",
                                 .details = "Where a GPU cannot be used, its line says why.",
                                 .example = "kinhop devices",
                                 .groups = {&common_options},
                                 .prefers_cpu = true,
                                 .run = run};
