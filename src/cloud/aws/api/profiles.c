/* No INI library reads AWS's nested keys. Errors never quote a line, which may hold a secret. */
#include "cloud/aws/api/profiles.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define FILE_LIMIT ((size_t)1 << 20)

struct reader {
    struct aws_profiles *profiles;
    bool is_config;
    struct json *section;
    const char *parent; /* the last key, if it had no value */
    size_t indent;      /* of the last key that was not nested */
    bool has_key;
};

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static void cut_comment(char *line)
{
    for (char *c = line; *c; c++) {
        if ((*c == '#' || *c == ';') && (c == line || isblank((unsigned char)c[-1]))) {
            *c = '\0';
            return;
        }
    }
}

static void open_section(struct reader *reader, char *title)
{
    struct aws_profiles *profiles = reader->profiles;
    const char *type = "profile";
    const char *name = title;

    if (reader->is_config && !text_equal(title, "default")) {
        size_t length = strcspn(title, " \t");

        type = arena_strndup(profiles->arena, title, length);
        name = trim(title + length);
    }
    if (strlen(name) > 2 && name[0] == '"' && text_ends_with(name, "\""))
        name = arena_strndup(profiles->arena, name + 1, strlen(name) - 2);

    const char *key = arena_printf(profiles->arena, "%s %s", type, name);

    reader->section = json_get(profiles->sections, key);
    if (!reader->section)
        reader->section = json_add(profiles->sections, key, json_new_object());
    reader->parent = NULL;
    reader->has_key = false;
}

static bool read_line(struct reader *reader, char *line)
{
    size_t indent = strspn(line, " \t");
    bool indented = reader->has_key && indent > reader->indent;

    cut_comment(line);
    line = trim(line);
    if (!*line)
        return true;

    char *mark = *line == '[' ? strchr(line, ']') : strpbrk(line, "=:");

    if (!mark)
        return indented; /* a value's further line; none that is read here has one */
    *mark = '\0';
    if (*line == '[') {
        open_section(reader, trim(line + 1));
        return true;
    }

    char *key = trim(line);
    const char *value = trim(mark + 1);

    for (char *c = key; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    if (indented && reader->parent) {
        key = arena_printf(reader->profiles->arena, "%s.%s", reader->parent, key);
    } else {
        reader->parent = *value ? NULL : key;
        reader->indent = indent;
        reader->has_key = true;
    }
    if (reader->section)
        json_set_string(reader->section, key, value);
    return reader->section != NULL;
}

static bool read_file(struct aws_profiles *profiles, const char *variable, const char *name,
                      struct error *err)
{
    struct reader reader = {.profiles = profiles, .is_config = text_equal(name, "config")};
    const char *path = aws_variable(profiles, variable);
    const char *home = aws_variable(profiles, "HOME");
    SCOPED_BUF(text);

    if (!path) {
        /* A container's home may be one that its user cannot enter. */
        path = home ? arena_printf(profiles->arena, "%s/.aws/%s", home, name) : NULL;
        if (!path || access(path, F_OK) != 0)
            return true;
    } else if (home && text_starts_with(path, "~/")) {
        path = arena_printf(profiles->arena, "%s%s", home, path + 1);
    }
    if (!buf_add_file(&text, path, FILE_LIMIT, err))
        return err->kind == ERROR_NOT_FOUND;

    char *rest = text.data;

    if (text_starts_with(buf_text(&text), "\xef\xbb\xbf"))
        rest += 3;
    for (int number = 1; rest; number++)
        if (!read_line(&reader, strsep(&rest, "\n")))
            return error_set(err, ERROR_INVALID,
                             "%s: line %d: expected [section], or key = value within one", path,
                             number);
    return true;
}

bool aws_profiles_load(struct aws_profiles *profiles, const struct aws_client_options *options,
                       struct arena *arena, struct error *err)
{
    *profiles = (struct aws_profiles){options, arena, json_new_object(), "default"};
    json_give(arena, profiles->sections);
    if (!read_file(profiles, "AWS_CONFIG_FILE", "config", err) ||
        !read_file(profiles, "AWS_SHARED_CREDENTIALS_FILE", "credentials", err))
        return false;

    const char *variable =
        aws_variable(profiles, "AWS_PROFILE") ? "AWS_PROFILE" : "AWS_DEFAULT_PROFILE";
    const char *name = aws_variable(profiles, variable);

    if (!name || text_equal(name, "default"))
        return true;
    profiles->selected = name;
    return aws_section(profiles, "profile", name) ||
           error_set(err, ERROR_INVALID, "%s: the config and credentials files have no profile %s",
                     variable, name);
}

const char *aws_variable(const struct aws_profiles *profiles, const char *name)
{
    const struct aws_client_options *options = profiles->options;

    return arena_strdup_or_null(
        profiles->arena, options->getenv ? options->getenv(options->context, name) : getenv(name));
}

const char *aws_property(const struct json *section, const char *key)
{
    const char *value = json_string(json_get(section, key));

    return text_empty(value) ? NULL : value;
}

const struct json *aws_section(const struct aws_profiles *profiles, const char *type,
                               const char *name)
{
    return json_get(profiles->sections, arena_printf(profiles->arena, "%s %s", type, name));
}

struct aws_setting aws_setting(const struct aws_profiles *profiles, const char *variable,
                               const char *key)
{
    const char *value = variable ? aws_variable(profiles, variable) : NULL;

    if (value || !key)
        return (struct aws_setting){value, variable};
    return (struct aws_setting){
        aws_property(aws_section(profiles, "profile", profiles->selected), key),
        arena_printf(profiles->arena, "profile %s: %s", profiles->selected, key),
    };
}
