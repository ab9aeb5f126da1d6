/* Values that are text: names, paths, shell code, arguments and variables. */
#include "base/text.h"
#include "spec/values.h"
#include "storage/address.h"

size_t quoted_size(const char *text)
{
    g_autofree char *quoted = text ? text_quote(text) : NULL;
    return quoted ? strlen(quoted) : 0;
}

static bool expect_text(const Node *node, const char *wanted, size_t limit, GError **error)
{
    if (!node_expect(node, NODE_TEXT, wanted, error))
        return false;
    return strlen(node->text) <= limit ||
           error_set(error, ERROR_INVALID, "longer than the limit of %zu bytes; shorten it", limit);
}

static bool expect_printable(const char *text, GError **error)
{
    if (text_is_printable(text))
        return true;
    g_autofree char *shown = text_excerpt(text);
    return error_set(error, ERROR_INVALID, "'%s' holds a control character or invalid UTF-8; remove that",
                     shown);
}

static bool store_text(void *field, char *text)
{
    *(char **)field = text;
    return true;
}

static bool read_word(const Value *value, GError **error)
{
    return expect_text(value->node, "a name", MAX(value->key->limit, WORD_LIMIT), error) &&
           expect_printable(value->node->text, error) &&
           store_text(value->field, g_strdup(value->node->text));
}

static bool read_name(const Value *value, GError **error)
{
    const char *name = value->node->text;
    if (!node_expect(value->node, NODE_TEXT, "a name", error) || !expect_printable(name, error))
        return false;
    if (g_utf8_strlen(name, -1) > NAME_LENGTH_LIMIT)
        return error_set(error, ERROR_INVALID, "longer than the limit of %d characters; shorten it",
                         NAME_LENGTH_LIMIT);
    if (name[strspn(name, "0123456789")] == '\0')
        return error_set(error, ERROR_INVALID, "'%s' would be taken for a job's id; add a letter", name);
    return store_text(value->field, g_strdup(name));
}

static bool read_shell_code(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "shell code (write `|` and then one command a line)", error))
        return false;
    if (quoted_size(value->node->text) > value->key->limit)
        return error_set(error, ERROR_INVALID, "longer than the limit of %zu KiB; move it into a script",
                         value->key->limit / 1024);
    return store_text(value->field, g_strdup(value->node->text));
}

/* Links are kept: a venv's python is one. */
bool path_is_from_home(const char *path)
{
    return g_str_equal(path, "~") || g_str_has_prefix(path, "~/");
}

char *path_expand_home(const char *path, const char *home)
{
    if (!path || !path_is_from_home(path))
        return g_strdup(path);
    return g_canonicalize_filename(path + 1 + strspn(path + 1, "/"), home);
}

char *resolve_path(const char *path, const char *folder)
{
    if (path_is_from_home(path))
        return path_expand_home(path, g_get_home_dir());
    return folder && !g_path_is_absolute(path) ? g_canonicalize_filename(path, folder) : g_strdup(path);
}

static bool read_path(const Value *value, GError **error)
{
    if (!expect_text(value->node, "a path", PATH_LIMIT, error))
        return false;
    const char *scheme = g_uri_peek_scheme(value->node->text);
    if (scheme && g_str_has_prefix(value->node->text + strlen(scheme), "://"))
        return error_set(error, ERROR_INVALID,
                         "%.20s:// addresses are not supported here; give a local path%s", scheme,
                         value->key->type == &package_type ? ", or one with s3:// or fds://" : "");
    g_autofree char *path = resolve_path(value->node->text, value->cursor->document->folder);
    if (strlen(path) > PATH_LIMIT)
        return error_set(error, ERROR_INVALID, "the full path is longer than the limit of %d bytes",
                         PATH_LIMIT);
    return store_text(value->field, g_steal_pointer(&path));
}

static bool store_address(void *field, const char *text, GError **error)
{
    g_auto(Address) address = {0};
    return address_parse(text, &address, error) && store_text(field, g_strdup(text));
}

static bool read_address(const Value *value, GError **error)
{
    return expect_text(value->node, "an address", PATH_LIMIT, error) &&
           store_address(value->field, value->node->text, error);
}

static bool read_bucket(const Value *value, GError **error)
{
    if (!expect_text(value->node, "a bucket", PATH_LIMIT, error))
        return false;
    g_autofree char *address =
        g_strconcat(strstr(value->node->text, "://") ? "" : "s3://", value->node->text, NULL);
    return store_address(value->field, address, error);
}

static bool read_endpoint(const Value *value, GError **error)
{
    if (!expect_text(value->node, "an endpoint", PATH_LIMIT, error))
        return false;
    g_autoptr(GUri) endpoint = endpoint_parse(value->node->text, error);
    return endpoint && store_text(value->field, g_strdup(value->node->text));
}

static bool read_package(const Value *value, GError **error)
{
    if (value->node->kind == NODE_TEXT && is_storage_address(value->node->text))
        return read_address(value, error);
    if (value->node->kind == NODE_TEXT && g_ascii_strcasecmp(value->node->text, "none") == 0)
        return store_text(value->field, g_strdup("none"));
    return read_path(value, error);
}

static bool read_remote_path(const Value *value, GError **error)
{
    if (!expect_text(value->node, "a path", PATH_LIMIT, error))
        return false;
    const char *path = value->node->text;
    return store_text(value->field,
                      path_is_from_home(path) ? g_strconcat(".", path + 1, NULL) : g_strdup(path));
}

static bool read_cloud_path(const Value *value, GError **error)
{
    if (!expect_text(value->node, "a path", PATH_LIMIT, error))
        return false;
    const char *path = value->node->text;
    return path_is_from_home(path) ? store_text(value->field, g_strdup(path)) : read_path(value, error);
}

static bool read_program(const Value *value, GError **error)
{
    bool is_path = value->node->kind == NODE_TEXT && strchr(value->node->text, '/');
    return is_path ? read_cloud_path(value, error) : read_word(value, error);
}

const ValueType word_type = {.read = read_word, .write = text_field_write, .clear = text_field_clear};
const ValueType name_type = {.read = read_name, .write = text_field_write, .clear = text_field_clear};
const ValueType shell_code_type = {
    .read = read_shell_code, .write = text_field_write, .clear = text_field_clear};
const ValueType path_type = {.read = read_path, .write = text_field_write, .clear = text_field_clear};
const ValueType package_type = {.read = read_package, .write = text_field_write, .clear = text_field_clear};
const ValueType address_type = {.read = read_address, .write = text_field_write, .clear = text_field_clear};
const ValueType bucket_type = {.read = read_bucket, .write = text_field_write, .clear = text_field_clear};
const ValueType endpoint_type = {.read = read_endpoint, .write = text_field_write, .clear = text_field_clear};
const ValueType remote_path_type = {
    .read = read_remote_path, .write = text_field_write, .clear = text_field_clear};
const ValueType cloud_path_type = {
    .read = read_cloud_path, .write = text_field_write, .clear = text_field_clear};
const ValueType program_type = {.read = read_program, .write = text_field_write, .clear = text_field_clear};

static char **arguments_from_list(const Value *value, GError **error)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (size_t index = 0; index < value->node->values->len; index++) {
        const Node *item = value->node->values->pdata[index];
        if (!node_expect(item, NODE_TEXT, "an argument", error)) {
            value->cursor->line = item->line;
            return NULL;
        }
        g_strv_builder_add(arguments, item->text);
    }
    return g_strv_builder_end(arguments);
}

static char **arguments_from_text(const Value *value, GError **error)
{
    char **arguments = text_split_arguments(value->node->text);
    if (!arguments)
        error_set(error, ERROR_INVALID, "a quote is not closed; close it, or put a backslash before it");
    return arguments;
}

static bool read_arguments(const Value *value, GError **error)
{
    if (value->node->kind == NODE_MAP)
        return node_expect(value->node, NODE_LIST, "a list such as [--lr, 0.1]", error);
    g_auto(GStrv) arguments = value->node->kind == NODE_LIST ? arguments_from_list(value, error)
                                                             : arguments_from_text(value, error);
    if (!arguments)
        return false;
    g_autofree char *joined = text_join_arguments((const char *const *)arguments);
    if (g_strv_length(arguments) > ARGUMENT_COUNT_LIMIT || strlen(joined) > COMMAND_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "past the limits of %d arguments and %d KiB; pass them in a file",
                         ARGUMENT_COUNT_LIMIT, COMMAND_LIMIT / 1024);
    if (arguments[0])
        *(char ***)value->field = g_steal_pointer(&arguments);
    return true;
}

/* Shells drop other names, so a job would see them only as long as it had no `setup`. */
bool is_variable_name(const char *name)
{
    return *name && !g_ascii_isdigit(*name) && strlen(name) <= WORD_LIMIT &&
           name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_")] == '\0';
}

bool variables_check_size(char *const *variables, GError **error)
{
    size_t count = 0;
    size_t size = 0;
    for (; variables[count]; count++)
        size += strlen(variables[count]);
    return (count <= VARIABLE_COUNT_LIMIT && size <= VARIABLES_LIMIT) ||
           error_set(error, ERROR_INVALID, "past the limits of %d variables and %d KiB; pass them in a file",
                     VARIABLE_COUNT_LIMIT, VARIABLES_LIMIT / 1024);
}

static bool read_variable(void *field, const char *name, const Node *node, Cursor *cursor G_GNUC_UNUSED,
                          GError **error)
{
    char ***variables = field;
    if (!is_variable_name(name))
        return error_set(error, ERROR_INVALID,
                         "not a variable's name; write `NAME: value`, with up to %d letters, digits and _, "
                         "and no digit first",
                         WORD_LIMIT);
    if (!expect_text(node, "the variable's value", VARIABLE_LIMIT, error))
        return false;
    *variables = g_environ_setenv(*variables, name, node->text, TRUE);
    return variables_check_size(*variables, error);
}

static bool read_variables(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_MAP, "lines of the form `NAME: value`", error))
        return false;
    return map_read_members(value, read_variable, value->field, error);
}

static json_t *write_variables(const void *field)
{
    char *const *variables = *(char **const *)field;
    json_t *object = variables && *variables ? json_object() : NULL;
    for (; object && *variables; variables++) {
        g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);
        json_object_set_new(object, parts[0], json_from_bytes(parts[1]));
    }
    return object;
}

const ValueType arguments_type = {
    .read = read_arguments, .write = strings_field_write, .clear = strings_field_clear};
const ValueType variables_type = {
    .read = read_variables, .write = write_variables, .clear = strings_field_clear, .merges = true};
