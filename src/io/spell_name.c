/* Spells vertex names as fields that kinhop, Python's csv module and spreadsheets all read back. */
#include "io/spell.h"

#include <inttypes.h>
#include <string.h>

enum {
    MIN_PARALLEL_NAMES = 1 << 14 /* fewer are surveyed before other threads have woken */
};

static const char *skip_digits(const char *text) {
    return text + strspn(text, "0123456789");
}

/* A signed number such as -1.5 starts like a formula, but is harmless. */
static bool is_formula(const char *name) {
    if (*name == '+' || *name == '-') {
        const char *end = skip_digits(name + 1);
        return *(*end == '.' ? skip_digits(end + 1) : end) != '\0';
    }
    return *name == '=' || *name == '@' || *name == '\t' || *name == '\r';
}

kinhop_status kh_survey_names(kinhop_context *context, const kh_names *names, uint32_t count,
                              kh_name_survey *survey) {
    return kh_survey_names_from(context, names, count, 0, survey);
}

kinhop_status kh_survey_names_from(kinhop_context *context, const kh_names *names, uint32_t count,
                                   uint64_t first, kh_name_survey *survey) {
    *survey = (kh_name_survey){.room = KH_NUMBER_BYTES};
    if (names->kind != KH_NAMES_TEXT)
        return KINHOP_OK;

    uint32_t first_binary = KINHOP_NONE;
    uint64_t longest = 0, formulas = 0;
#pragma omp parallel for if (count >= MIN_PARALLEL_NAMES) num_threads(context->threads)            \
    reduction(max : longest) reduction(min : first_binary) reduction(+ : formulas)
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        const char *name = names->bytes + names->offsets[vertex];
        uint64_t length = names->offsets[vertex + 1] - names->offsets[vertex] - 1;
        longest = kh_max(longest, length);
        formulas += is_formula(name);
        if (strlen(name) != length && vertex < first_binary)
            first_binary = vertex;
    }
    if (first_binary != KINHOP_NONE)
        return KH_FAIL(context, KINHOP_BAD_INPUT,
                       "The name of vertex %" PRIu64
                       " holds a zero byte, which only .khg can store.",
                       first + first_binary);
    *survey = kh_survey_of_longest(longest);
    survey->formulas = formulas;
    return KINHOP_OK;
}

static bool needs_quotes(const char *name, size_t length, char separator) {
    /* Readers skip comments, trim blanks, and take a brace for NetworkX's dictionary. */
    if (length == 0 || strchr("#%{ ", name[0]) || name[length - 1] == ' ')
        return true;
    /* Under a header, they skip a row of dashes. */
    if (strchr("-+:|,;", name[0]) && strstr(name, "---"))
        return true;
    if (separator == ' ' && memchr(name, ' ', length))
        return true;
    /* Many spreadsheets split CSV at semicolons, and could find a formula after one. */
    return strcspn(name, separator == ',' ? "\"\r\n\t,;" : "\"\r\n\t") != length;
}

char *kh_spell_name(char *out, const kh_names *names, uint32_t vertex, kh_field_style style) {
    if (names->kind != KH_NAMES_TEXT)
        return kh_spell_unsigned(out, kh_name_number(names, vertex));

    const char *name = names->bytes + names->offsets[vertex];
    size_t length = names->offsets[vertex + 1] - names->offsets[vertex] - 1;
    bool defuse = style.defuse_formulas && is_formula(name);
    if (!defuse && !needs_quotes(name, length, style.separator))
        return mempcpy(out, name, length);

    *out++ = '"';
    if (defuse)
        *out++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (name[i] == '"')
            *out++ = '"';
        *out++ = name[i];
    }
    *out++ = '"';
    return out;
}
