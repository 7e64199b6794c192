/* Counts the words on its command line with a hash table, and saves that.
 *
 *     cc examples/words.c -Iinclude -Lbuild -lkinhop -Wl,-rpath,build -o words
 *     ./words counts.kht to be or not to be */
#include <kinhop/kinhop.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_WORDS = 1000,
    MOST_BYTES = 10000
};

static kinhop_status count_words(kinhop_context *context, kinhop_table *table, char **words) {
    char text[MOST_BYTES];
    uint64_t starts[MOST_WORDS + 1] = {0};
    uint64_t seen[MOST_WORDS];
    uint64_t count = 0;
    for (; words[count]; count++) {
        starts[count + 1] = starts[count] + strlen(words[count]);
        memcpy(text + starts[count], words[count], strlen(words[count]));
    }
    kinhop_keys keys =
        kinhop_string_keys(kinhop_vector(text, KINHOP_UINT8, starts[count], KINHOP_HOST),
                           kinhop_vector(starts, KINHOP_UINT64, count + 1, KINHOP_HOST));
    kinhop_array counts = kinhop_vector(seen, KINHOP_UINT64, count, KINHOP_HOST);

    kinhop_status status = kinhop_table_add(context, table, &keys, NULL);
    if (status == KINHOP_OK)
        status = kinhop_table_find(context, table, &keys, 0, &counts, NULL);
    for (uint64_t i = 0; status == KINHOP_OK && i < count; i++)
        printf("%s\t%" PRIu64 "\n", words[i], seen[i]);
    return status;
}

int main(int argc, char **argv) {
    size_t bytes = 0;
    for (int i = 2; i < argc; i++)
        bytes += strlen(argv[i]);
    if (argc < 3 || argc - 2 > MOST_WORDS || bytes > MOST_BYTES) {
        fprintf(stderr, "usage: %s OUT.kht WORD... (at most %d words and %d bytes)\n", argv[0],
                MOST_WORDS, MOST_BYTES);
        return 2;
    }
    kinhop_table_options options;
    kinhop_table_options_init(&options, sizeof options);
    options.key_kind = KINHOP_KEYS_BYTES;

    kinhop_context *context = NULL;
    kinhop_table *table = NULL;
    bool failed =
        kinhop_context_create(NULL, &context) || kinhop_table_create(context, &options, &table) ||
        count_words(context, table, argv + 2) || kinhop_table_write(context, table, argv[1], NULL);
    if (failed)
        fprintf(stderr, "%s\n", kinhop_error(context));
    kinhop_table_free(table);
    kinhop_context_free(context);
    return failed;
}
