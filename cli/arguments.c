/* Matches the command line against the tables, with a hint for what matches nothing. Options and
 * operands may come in any order, and `--` ends the options. */
#include "cli.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 32, /* longer than any command or option */
    MAX_TYPOS = 2
};

/* The name nearest to a mistyped one, among those considered so far. */
typedef struct guess {
    const char *typed;
    size_t length;
    const char *best;
    size_t typos;
} guess;

/* Levenshtein's distance, a row at a time, ignoring case. */
static size_t count_typos(const char *typed, size_t length, const char *name) {
    size_t name_length = least(strlen(name), MAX_NAME_BYTES), row[MAX_NAME_BYTES + 1];
    for (size_t j = 0; j <= name_length; j++)
        row[j] = j;
    for (size_t i = 0; i < length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= name_length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i]) != name[j - 1]);
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[name_length];
}

static void consider(guess *hint, const char *name) {
    bool abbreviated = hint->length > 0 && strncmp(hint->typed, name, hint->length) == 0;
    size_t typos = abbreviated ? 1 : count_typos(hint->typed, hint->length, name);
    if (typos <= MAX_TYPOS && (!hint->best || typos < hint->typos)) {
        hint->best = name;
        hint->typos = typos;
    }
}

const command *find_command(const char *name) {
    guess hint = {.typed = name, .length = strlen(name)};
    for (const command *const *each = commands; *each; each++) {
        bool is_named = strcmp(name, (*each)->name) == 0;
        if (is_named && !is_offered(*each)) {
            reject("%s does not run on several ranks; run kinhop %s, without a launcher.", name,
                   name);
            return NULL;
        }
        if (is_named)
            return *each;
        if (is_offered(*each))
            consider(&hint, (*each)->name);
    }
    if (hint.best)
        reject("There is no command \"%s\". Did you mean %s?", name, hint.best);
    else
        reject("There is no command \"%s\"; %s --help lists them.", name, this_program.name);
    return NULL;
}

/* NULL unless the word is like --name=value, -x=value or -x10. */
static const char *attached_value(const char *word) {
    if (word[1] != '-' && isdigit((unsigned char)word[2]))
        return word + 2;
    const char *sign = strchr(word, '=');
    return sign ? sign + 1 : NULL;
}

/* `word` is --name or -x, perhaps with a value attached. */
static const option *find_option(const command *chosen, const char *word) {
    bool is_long = word[1] == '-';
    const char *name = word + (is_long ? 2 : 1);
    guess hint = {.typed = name, .length = strcspn(name, "=")};
    for (const option_group *const *group = chosen->groups; *group; group++)
        for (const option *each = (*group)->options; each->name; each++) {
            if (is_long ? strlen(each->name) == hint.length &&
                              strncmp(name, each->name, hint.length) == 0
                        : name[0] == each->letter &&
                              (hint.length == 1 || attached_value(word) == name + 1))
                return each;
            consider(&hint, each->name);
        }
    int shown = (int)strcspn(word, "=");
    if (hint.best)
        reject("%s has no option %.*s. Did you mean --%s?", chosen->name, shown, word, hint.best);
    else
        reject("%s has no option %.*s; %s %s --help lists them.", chosen->name, shown, word,
               this_program.name, chosen->name);
    return NULL;
}

static const option *find_flag(const command *chosen, char letter) {
    for (const option_group *const *group = chosen->groups; *group; group++)
        for (const option *each = (*group)->options; each->name; each++)
            if (each->letter == letter && !each->value)
                return each;
    return NULL;
}

/* As in -cd, which stands for -c -d. */
static bool is_run_of_flags(const command *chosen, const char *word) {
    for (const char *letter = word + 1; *letter; letter++)
        if (!find_flag(chosen, *letter))
            return false;
    return true;
}

static bool take_flags(const command *chosen, const char *word, settings *given) {
    for (const char *letter = word + 1; *letter; letter++) {
        const option *flag = find_flag(chosen, *letter);
        if (!flag || !flag->read(flag, NULL, given))
            return false;
    }
    return true;
}

/* A word such as -1 or -.5 goes on a list, as - does. */
static bool ends_list(const char *word) {
    return !word ||
           (word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]) && word[1] != '.');
}

/* Leaves `*arguments` at the last word that the option used. If it took several, `*spare` becomes
 * the place in the list of the last. */
static bool take_option(const command *chosen, char ***arguments, settings *given, char ***spare) {
    if (is_run_of_flags(chosen, **arguments))
        return take_flags(chosen, **arguments, given);
    const option *found = find_option(chosen, **arguments);
    if (!found)
        return false;
    const char *attached = attached_value(**arguments);
    if (attached && !found->value)
        return reject("--%s takes no value.", found->name);
    if (!found->value)
        return found->read(found, NULL, given);
    const char *value = attached ? attached : *++*arguments;
    if (!value || !*value || (!attached && strncmp(value, "--", 2) == 0))
        return reject("--%s needs a value: %s%s", found->name, found->value,
                      found->is_list ? "" : ".");
    bool taken = found->read(found, value, given);
    while (taken && found->is_list && !attached && !ends_list((*arguments)[1])) {
        *spare = &given->list[given->list_length];
        taken = found->read(found, *++*arguments, given);
    }
    return taken;
}

/* In `--source a b GRAPH` the list has run on into the operand. */
static const char *give_back(char **spare, settings *given) {
    const char *word = *spare;
    memmove(spare, spare + 1, (size_t)(&given->list[--given->list_length] - spare) * sizeof *spare);
    return word;
}

static bool has_operand(const command *chosen, size_t operand) {
    return operand < MAX_OPERANDS && chosen->operands[operand];
}

bool is_required(const command *chosen, size_t operand) {
    return has_operand(chosen, operand + chosen->last_is_optional);
}

bool parse_arguments(const command *chosen, char **arguments, settings *given) {
    size_t operands = 0;
    bool options_ended = false;
    char **spare = NULL;
    given->list = arguments; /* it grows over words that have been read */
    for (; *arguments && !given->help; arguments++) {
        const char *word = *arguments;
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            if (!take_option(chosen, &arguments, given, &spare))
                return false;
        } else if (chosen->lists_operands) {
            given->list[given->list_length++] = *arguments;
        } else if (has_operand(chosen, operands)) {
            given->operands[operands++] = word;
        } else {
            return reject("\"%s\" is one argument too many; see %s %s --help.", word,
                          this_program.name, chosen->name);
        }
    }
    if (operands == 0 && spare)
        given->operands[operands++] = give_back(spare, given);
    if (!given->help && !chosen->lists_operands && is_required(chosen, operands))
        return reject("%s is missing. For example: %s", chosen->operands[operands],
                      example_of(chosen).text);
    return true;
}
