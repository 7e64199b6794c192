/* The kinhop-mpi command: starts MPI, and gives the commands that it has their run functions. */
#include "ranks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const command *shared;
    run_function *run;
} offers[] = {
    {&pagerank_command, run_pagerank}, {&bfs_command, run_joint_bfs},
    {&sssp_command, run_joint_sssp},   {&wcc_command, run_wcc},
    {&knn_command, run_knn},           {&index_command, run_index},
    {&search_command, run_search},     {&dedup_command, run_dedup},
    {&devices_command, run_devices},
};

static run_function *find_run(const command *chosen) {
    for (size_t i = 0; i < sizeof offers / sizeof *offers; i++)
        if (offers[i].shared == chosen)
            return offers[i].run;
    return NULL;
}

static bool has_run(const command *chosen) {
    return find_run(chosen) != NULL;
}

static kinhop_status create_context(const kinhop_context_options *options, kinhop_context **made) {
    return kinhop_mpi_context_create(MPI_COMM_WORLD, options, made);
}

static int run(const command *chosen, kinhop_context *context, const settings *given) {
    return find_run(chosen)(context, given);
}

const program this_program = {.name = "kinhop-mpi",
                              .launcher = "mpirun -n 4 ",
                              .purpose = "kinhop's commands on the ranks of an MPI job",
                              .offers = has_run,
                              .create_context = create_context,
                              .run = run};

/* Open MPI looks for fast networks for 0.2 s or more, though ranks on one machine need none. Its
 * launcher passes the layout and the --mca options through the environment; its files are unseen.
 */
static void prefer_shared_memory(void) {
    const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
    const char *ranks_here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    bool is_chosen = getenv("OMPI_MCA_pml") || getenv("OMPI_MCA_btl") || getenv("OMPI_MCA_mtl");
    if (is_chosen || !ranks || !ranks_here || strcmp(ranks, ranks_here) != 0)
        return;
    setenv("OMPI_MCA_pml", "ob1", true);
    setenv("OMPI_MCA_btl", "self,vader", true);
}

int main(int argc, char **argv) {
    int threading = 0;
    prefer_shared_memory();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    join_voices();
    int exit_status = end_voices(run_program(argc, argv));
    MPI_Finalize();
    if (!FREES_AT_EXIT)
        _exit(exit_status);
    return exit_status;
}
