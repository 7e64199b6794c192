/* What kinhop and kinhop-mpi both do: find the command, read its options and run it. */
#include "cli.h"

#include <errno.h>
#include <string.h>

const command *const commands[] = {&pagerank_command,    &bfs_command,     &sssp_command,
                                   &apsp_command,        &scc_command,     &wcc_command,
                                   &mst_command,         &match_command,   &knn_command,
                                   &index_command,       &search_command,  &add_command,
                                   &remove_command,      &dedup_command,   &texture_command,
                                   &info_command,        &convert_command, &devices_command,
                                   &completions_command, &manual_command,  NULL};

static settings default_settings(void) {
    settings given = {.output = "-", .top = KINHOP_NONE};
    kinhop_context_options_init(&given.context, sizeof given.context);
    kinhop_read_options_init(&given.read, sizeof given.read);
    kinhop_write_options_init(&given.write, sizeof given.write);
    kinhop_pagerank_options_init(&given.pagerank, sizeof given.pagerank);
    kinhop_path_options_init(&given.paths, sizeof given.paths);
    kinhop_apsp_options_init(&given.pairs, sizeof given.pairs);
    kinhop_component_options_init(&given.components, sizeof given.components);
    kinhop_mst_options_init(&given.forest, sizeof given.forest);
    kinhop_match_options_init(&given.match, sizeof given.match);
    kinhop_dedup_options_init(&given.dedup, sizeof given.dedup);
    kinhop_texture_options_init(&given.texture, sizeof given.texture);
    return given;
}

bool is_offered(const command *chosen) {
    return !this_program.offers || this_program.offers(chosen);
}

static int run_command(const command *chosen, settings *given) {
    if (chosen->prefers_cpu && given->context.device == KINHOP_DEVICE_AUTO)
        given->context.device = KINHOP_DEVICE_CPU;
    given->read.one_pass = chosen->is_one_pass;
    open_console(given);
    kinhop_context *context = NULL;
    kinhop_status status = this_program.create_context(&given->context, &context);
    if (!context)
        return complain(EXIT_FAILED, "There is not enough memory to start.");
    int exit_status =
        status == KINHOP_OK ? this_program.run(chosen, context, given) : conclude(context, status);
    if (FREES_AT_EXIT)
        kinhop_context_free(context);
    return exit_status;
}

static int dispatch(char **arguments) {
    if (!arguments[0]) {
        print_overview(is_console_silent() ? stdout /* which is discarded */ : stderr);
        return EXIT_USAGE;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        printf("%s %s\n", this_program.name, kinhop_version());
        return EXIT_DONE;
    }
    settings given = default_settings();
    given.help = strcmp(arguments[0], "help") == 0 || strcmp(arguments[0], "--help") == 0 ||
                 strcmp(arguments[0], "-h") == 0;
    if (given.help && !*++arguments) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    const command *chosen = find_command(arguments[0]);
    if (!chosen || !parse_arguments(chosen, arguments + 1, &given))
        return EXIT_USAGE;
    if (!given.help)
        return run_command(chosen, &given);
    print_help(chosen);
    return EXIT_DONE;
}

int run_program(int argc, char **argv) {
    int exit_status = dispatch(argv + (argc > 0));
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return complain(EXIT_FAILED, "Standard output cannot be written: %m.");
    return exit_status;
}
