/* Reads the kinds of value that options take. A value is taken whole or refused. */
#include "cli.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void *field_of(const option *self, settings *given) {
    return (char *)given + self->field;
}

bool read_true(const option *self, const char *value, settings *given) {
    (void)value;
    *(bool *)field_of(self, given) = true;
    return true;
}

bool read_false(const option *self, const char *value, settings *given) {
    (void)value;
    *(bool *)field_of(self, given) = false;
    return true;
}

static bool decide(const option *self, kinhop_choice choice, settings *given) {
    kinhop_choice *field = field_of(self, given);
    if (*field != KINHOP_DETECT && *field != choice)
        return reject("--%s contradicts an earlier option.", self->name);
    *field = choice;
    return true;
}

bool read_yes(const option *self, const char *value, settings *given) {
    (void)value;
    return decide(self, KINHOP_YES, given);
}

bool read_no(const option *self, const char *value, settings *given) {
    (void)value;
    return decide(self, KINHOP_NO, given);
}

bool read_text(const option *self, const char *value, settings *given) {
    *(const char **)field_of(self, given) = value;
    return true;
}

bool read_list(const option *self, const char *value, settings *given) {
    (void)self;
    given->list[given->list_length++] = (char *)value;
    return true;
}

int find_choice(const option *self, const char *value) {
    const char *choice = self->value;
    for (int position = 0; *choice; position++) {
        size_t length = strcspn(choice, "|");
        if (length == strlen(value) && strncasecmp(choice, value, length) == 0)
            return position;
        choice += length + (choice[length] == '|');
    }
    reject("--%s must be one of %s, not \"%s\".", self->name, self->value, value);
    return -1;
}

bool read_word(const option *self, const char *value, settings *given) {
    return find_choice(self, value) >= 0 && read_text(self, value, given);
}

bool read_choice(const option *self, const char *value, settings *given) {
    int position = find_choice(self, value);
    *(int *)field_of(self, given) = (int)self->low + position;
    return position >= 0;
}

bool parse_count(const char *text, double high, uint32_t *count) {
    unsigned long long number = strtoull(text, NULL, 10);
    *count = (uint32_t)number;
    return *text && !text[strspn(text, "0123456789")] && (double)number <= high;
}

bool read_count(const option *self, const char *value, settings *given) {
    uint32_t *count = field_of(self, given);
    if (parse_count(value, self->high, count) && *count >= self->low)
        return true;
    return reject("--%s must be a whole number from %.0f to %.0f, not \"%s\".", self->name,
                  self->low, self->high, value);
}

bool read_wide_count(const option *self, const char *value, settings *given) {
    errno = 0;
    *(uint64_t *)field_of(self, given) = strtoull(value, NULL, 10);
    return (!value[strspn(value, "0123456789")] && errno == 0) ||
           reject("--%s must be a whole number below 2^64, not \"%s\".", self->name, value);
}

bool read_real(const option *self, const char *value, settings *given) {
    char *end;
    double number = strtod(value, &end);
    *(double *)field_of(self, given) = number;
    if (!*end && !isspace((unsigned char)*value) && isfinite(number) && number >= self->low &&
        number <= self->high)
        return true;
    if (isinf(self->high))
        return reject("--%s must be a number, %g or more, not \"%s\".", self->name, self->low,
                      value);
    return reject("--%s must be a number from %g to %g, not \"%s\".", self->name, self->low,
                  self->high, value);
}

bool read_size(const option *self, const char *value, settings *given) {
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit + 1 - units));
        end += 1 + (strcasecmp(end + 1, "iB") == 0);
    }
    if (!isdigit((unsigned char)*value) || (*end && strcasecmp(end, "B") != 0) || bytes < 1 ||
        bytes >= 0x1p64)
        return reject("--%s must be a size in bytes, or such as 512M or 1.5G, not \"%s\".",
                      self->name, value);
    *(uint64_t *)field_of(self, given) = (uint64_t)bytes;
    return true;
}
