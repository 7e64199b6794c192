/* Prints the first copy of each line of a file, on one thread, by a trie: `bench_trie FILE`.
 *
 * It is an adaptive radix trie with compressed paths. A node exists only where lines part, and
 * knows just the place of the byte that parts them, so a search skips the bytes between and
 * compares one whole line at its end. A line includes its newline, so none is a prefix of another.
 * Lines and nodes lie in one arena on huge pages, and are named by 32 bits. */
#include "support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALL = 4, /* children, in 32 bytes */
    MEDIUM = 16,
    FULL = 256, /* indexed by the byte itself */
    UNIT = 8,   /* bytes; things in the arena start at a multiple */
    BUFFER_BYTES = 1 << 18
};

static const size_t ARENA_BYTES = (size_t)UNIT << 31;

/* Twice a place in units, plus 1 for a line. 0 is nothing. */
typedef uint32_t handle;

typedef struct node {
    uint32_t depth; /* the place of the byte that picks a child */
    handle sample;  /* any line below */
    uint16_t count, room;
    handle children[]; /* and after them, unless it is FULL, the byte of each */
} node;

typedef struct trie {
    char *arena;
    size_t used;
    handle root;
} trie;

static bool is_node(handle thing) {
    return thing != 0 && thing % 2 == 0;
}

static void *address_of(const trie *lines, handle thing) {
    return lines->arena + (size_t)(thing / 2) * UNIT;
}

/* Half of the arena stays free, so that comparing a line with a shorter one stays inside it. */
static handle take(trie *lines, size_t bytes) {
    handle thing = lines->used / UNIT * 2;
    lines->used += (bytes + UNIT - 1) / UNIT * UNIT;
    if (lines->used > ARENA_BYTES / 2)
        give_up("The lines do not fit the trie's arena.");
    return thing;
}

static handle new_node(trie *lines, uint32_t depth, handle sample, int room) {
    handle made = take(lines, sizeof(node) + room * sizeof(handle) + (room == FULL ? 0 : room));
    *(node *)address_of(lines, made) = (node){depth, sample, 0, room};
    return made;
}

static uint8_t *bytes_of(node *parent) {
    return (uint8_t *)(parent->children + parent->room);
}

static handle *child_for(node *parent, uint8_t byte) {
    if (parent->room == FULL)
        return parent->children[byte] ? &parent->children[byte] : NULL;
    for (int i = 0; i < parent->count; i++)
        if (bytes_of(parent)[i] == byte)
            return &parent->children[i];
    return NULL;
}

static void put_child(node *parent, uint8_t byte, handle child) {
    if (parent->room < FULL)
        bytes_of(parent)[parent->count] = byte;
    parent->children[parent->room < FULL ? parent->count : byte] = child;
    parent->count++;
}

static void make_room(trie *lines, handle *link) {
    node *old = address_of(lines, *link);
    if (old->count < old->room)
        return;
    *link = new_node(lines, old->depth, old->sample, old->room == SMALL ? MEDIUM : FULL);
    for (int i = 0; i < old->count; i++)
        put_child(address_of(lines, *link), bytes_of(old)[i], old->children[i]);
}

/* A stored line that shares the longest prefix with this one. */
static const char *nearest_line(const trie *lines, const char *line, size_t length) {
    handle thing = lines->root;
    while (is_node(thing)) {
        node *parent = address_of(lines, thing);
        const handle *child =
            parent->depth < length ? child_for(parent, line[parent->depth]) : NULL;
        thing = child ? *child : parent->sample;
    }
    return address_of(lines, thing);
}

static void attach(trie *lines, handle leaf, const char *nearest) {
    const char *line = address_of(lines, leaf);
    uint32_t depth = 0;
    while (line[depth] == nearest[depth])
        depth++;
    handle *link = &lines->root;
    node *parent = address_of(lines, *link);
    while (is_node(*link) && parent->depth < depth) {
        link = child_for(parent, line[parent->depth]);
        parent = address_of(lines, *link); // NOLINT(*NullDereference): `nearest` lies this way
    }
    if (is_node(*link) && parent->depth == depth) {
        make_room(lines, link);
    } else {
        handle below = *link;
        *link = new_node(lines, depth, leaf, SMALL);
        put_child(address_of(lines, *link), nearest[depth], below);
    }
    put_child(address_of(lines, *link), line[depth], leaf);
}

/* Returns whether the line is new. */
static bool add_line(trie *lines, const char *line, size_t length) {
    const char *nearest = nearest_line(lines, line, length);
    if (memcmp(nearest, line, length) == 0)
        return false;
    handle leaf = take(lines, length) + 1;
    memcpy(address_of(lines, leaf), line, length);
    if (lines->root)
        attach(lines, leaf, nearest);
    else
        lines->root = leaf;
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2)
        give_up("Usage: bench_trie FILE");
    FILE *file = fopen(argv[1], "rb");
    if (!file)
        give_up("%s: %s.", argv[1], strerror(errno));
    static char buffers[2][BUFFER_BYTES];
    setvbuf(file, buffers[0], _IOFBF, BUFFER_BYTES);
    setvbuf(stdout, buffers[1], _IOFBF, BUFFER_BYTES);

    trie lines = {.arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                  .used = UNIT};
    if (lines.arena == MAP_FAILED)
        give_up("The trie's arena cannot be mapped: %s.", strerror(errno));
    madvise(lines.arena, ARENA_BYTES, MADV_HUGEPAGE);

    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0;) {
        if (line[length - 1] != '\n')
            line[length++] = '\n';
        if (add_line(&lines, line, length))
            fwrite_unlocked(line, 1, length, stdout);
    }
    free(line);
    if (ferror(file) || fflush(stdout) != 0 || ferror(stdout))
        give_up("Reading or writing failed: %s.", strerror(errno));
    fclose(file);
    return 0;
}
