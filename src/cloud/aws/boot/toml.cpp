/* The project's only C++, since toml++ has no C interface. It is built without exceptions: a
 * failed allocation aborts, as it does everywhere else. */

/* The library asserts on some malformed documents before it reports them. NDEBUG would turn those
 * assertions into assumptions for the optimizer. */
#define TOML_ASSERT(condition) static_assert(true)
#include <sstream>
#include <toml++/toml.h>

extern "C" {
#include "base/text.h"
#include "cloud/aws/boot/toml.h"
}

namespace
{

/* Calls `put` with the TOML form of `value`. */
template <typename Put> void convert(const json *value, Put put);

toml::array array_of(const json *list)
{
    toml::array array;

    JSON_EACH(item, list)
        convert(item, [&](auto converted) { array.insert(array.cend(), std::move(converted)); });
    return array;
}

void set_member(toml::table &table, const json *member)
{
    convert(member, [&](auto converted) {
        table.insert_or_assign(json_key(member), std::move(converted));
    });
}

toml::table table_of(const json *object)
{
    toml::table table;

    JSON_EACH(member, object)
        set_member(table, member);
    return table;
}

template <typename Put> void convert(const json *value, Put put)
{
    switch (json_type(value)) {
    case JSON_NULL:
        break;
    case JSON_BOOL:
        put(json_is_true(value));
        break;
    case JSON_NUMBER:
        put(json_int_or(value, 0));
        break;
    case JSON_STRING:
        put(std::string(json_string(value)));
        break;
    case JSON_ARRAY:
        put(array_of(value));
        break;
    case JSON_OBJECT:
        put(table_of(value));
        break;
    }
}

bool is_among(const char *key, const char *const *keys)
{
    while (*keys && !text_equal(*keys, key))
        keys++;
    return *keys != nullptr;
}

bool overlay(toml::table &table, const json *over, const char *const *shared, struct error *err)
{
    JSON_EACH(member, over) {
        toml::node *present = table.get(json_key(member));

        if (!present || !is_among(json_key(member), shared))
            set_member(table, member);
        else if (!present->is_table())
            return error_set(err, ERROR_INVALID, "line %u: %s must be a table",
                             present->source().begin.line, json_key(member));
        else if (!overlay(*present->as_table(), member, shared, err))
            return false;
    }
    return true;
}

/* toml++ 3.3 leaves out the quotes that these characters call for, so such a key would be read as
 * other settings. No Bottlerocket setting, label or taint has one. */
bool check_keys(const toml::node &node, struct error *err)
{
    if (const toml::array *array = node.as_array()) {
        for (const toml::node &item : *array)
            if (!check_keys(item, err))
                return false;
    } else if (const toml::table *table = node.as_table()) {
        for (const auto &[key, value] : *table) {
            size_t fault = key.str().find_first_of("\n\t'");

            if (fault != std::string_view::npos)
                return error_set(err, ERROR_INVALID,
                                 "the key that starts \"%.*s\" has a line break, tab or apostrophe",
                                 static_cast<int>(fault), key.data());
            if (!check_keys(value, err))
                return false;
        }
    }
    return true;
}

} // namespace

/* The parser quotes what it saw, which may be a secret. */
static std::string without_quotation(std::string_view description)
{
    size_t end = std::min(description.find(", saw"), description.find('\''));

    return std::string(description.substr(0, end)) + (end == description.npos ? "" : "...");
}

bool toml_overlay(const char *text, const json *over, const char *const *shared, buf *out,
                  struct error *err)
{
    toml::parse_result parsed = toml::parse(std::string_view(text));

    if (!parsed)
        return error_set(err, ERROR_INVALID, "line %u: malformed TOML: %s",
                         parsed.error().source().begin.line,
                         without_quotation(parsed.error().description()).c_str());
    if (!overlay(parsed.table(), over, shared, err) || !check_keys(parsed.table(), err))
        return false;

    std::ostringstream stream;

    stream << toml::toml_formatter(parsed.table(), toml::format_flags::none) << '\n';
    buf_add_text(out, stream.str().c_str());
    return true;
}
