/* The portable inner loops, which define what the vector ones do. */
#include "io/text/scan.h"

#include "core/cpu.h"

static uint64_t count_lines(const char *text, size_t size) {
    uint64_t lines = 0;
    for (size_t i = 0; i < size; i++)
        lines += (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
    return lines;
}

uint64_t kh_count_lines(const char *text, size_t size) {
    return size == 0 ? 0 : count_lines(text, size - 1) + kh_is_line_end(text[size - 1]);
}

static size_t find_marks(const char *text, uint32_t begin, uint32_t end, char separator,
                         uint32_t *marks) {
    size_t count = 0;
    for (uint32_t at = begin; at < end; at++) {
        marks[count] = at;
        count += ((unsigned char)text[at] < ' ') | (text[at] == '"') | (text[at] == separator);
    }
    return count;
}

static size_t parse_wholes(const char *text, const kh_span *spans, size_t count, uint64_t *values) {
    size_t i = 0;
    while (i < count &&
           kh_parse_padded_whole(text + spans[i].start, spans[i].end - spans[i].start, &values[i]))
        i++;
    return i;
}

const kh_scanner kh_scanner_portable = {count_lines, find_marks, parse_wholes};

const kh_scanner *kh_pick_scanner(void) {
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2)
        return &kh_scanner_avx2;
#endif
    return &kh_scanner_portable;
}
