#include "spec/image_config.h"

#include "base/text.h"
#include "spec/container_values.h"
#include "spec/job_spec.h"
#include "spec/values.h"

#define SMALL_LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_DIGITS
#define DEFAULT_MAX_SIZE (INT64_C(50) << 30)

enum {
    SHORT_NAME_LIMIT = 100, /* bytes, with the tag */
    PUBLIC_IMAGE_LIMIT = 1000,
    DESCRIPTION_LIMIT = 1000,
};

typedef struct PublicImage {
    char *image;
    char *description;
} PublicImage;

static const Key public_image_keys[] = {
    {"image", &image_type, .offset = offsetof(PublicImage, image)},
    {"description", &word_type, .offset = offsetof(PublicImage, description), .limit = DESCRIPTION_LIMIT},
    {0},
};

/* What follows the words, with single separators between them, that the text begins with; NULL if it is none.
 */
static const char *skip_words(const char *text, const char *separators)
{
    for (;; text++) {
        size_t length = strspn(text, SMALL_LETTERS_AND_DIGITS);
        text += length;
        if (length == 0 || !*text || !strchr(separators, *text))
            return length > 0 ? text : NULL;
    }
}

static bool is_tag(const char *text)
{
    return (g_ascii_isalnum(*text) || *text == '_') &&
           !text[strspn(text, G_CSET_A_2_Z SMALL_LETTERS_AND_DIGITS "._-")];
}

char *image_short_name(const char *text, GError **error)
{
    const char *rest = skip_words(text, "._-");
    if (rest && (!*rest || (*rest == ':' && is_tag(rest + 1))) && strlen(text) <= SHORT_NAME_LIMIT &&
        !image_is_path(text))
        return g_str_equal(rest, ":latest") ? g_strndup(text, (size_t)(rest - text)) : g_strdup(text);
    g_autofree char *shown = text_excerpt(text);
    error_set(
        error, ERROR_INVALID,
        "'%s' is not a short name for an image; use up to %d small letters and digits, with single dots, "
        "dashes or underscores within, and perhaps a tag, as in torch-env:v2",
        shown, SHORT_NAME_LIMIT);
    return NULL;
}

static const char *without_scheme(const char *text, const char *scheme)
{
    return g_str_has_prefix(text, scheme) ? text + strlen(scheme) : text;
}

/* Engines take a first part with no dot and no port for an account on Docker Hub. */
static bool is_prefix(const char *text)
{
    g_autofree char *host = g_strndup(text, strcspn(text, "/"));
    const char *rest = text + strlen(host);
    rest = *rest ? skip_words(rest + 1, "._-/") : rest;
    return g_ascii_isalnum(*host) && !host[strspn(host, SMALL_LETTERS_AND_DIGITS ".-:")] &&
           strpbrk(host, ".:") && rest && !*rest;
}

static bool read_registry(const Value *value, GError **error)
{
    if (!word_type.read(value, error))
        return false;
    char *registry = *(char **)value->field;
    const char *start = without_scheme(registry, "https://");
    memmove(registry, start, strlen(start) + 1);
    if (g_str_has_suffix(registry, "/"))
        registry[strlen(registry) - 1] = '\0';
    return is_prefix(without_scheme(registry, PLAIN_HTTP_SCHEME)) ||
           error_set(error, ERROR_INVALID,
                     "write it in small letters, as in registry.example.org/stoker, or without TLS as in "
                     "http://registry:5000");
}

static bool read_public_image(void *images, const char *given, const Node *node, Cursor *cursor,
                              GError **error)
{
    g_autofree char *name = image_short_name(given, error);
    if (!name)
        return false;
    if (json_object_size(images) == PUBLIC_IMAGE_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d images", PUBLIC_IMAGE_LIMIT);
    PublicImage image = {0};
    bool is_read = node->kind == NODE_MAP
                       ? schema_read_members(public_image_keys, node, &image, cursor, error)
                       : node_is_empty(node) ||
                             image_type.read(&(Value){public_image_keys, node, &image.image, cursor}, error);
    if (is_read && !image.image)
        is_read =
            error_set(error, ERROR_INVALID, "say which image it is, as in {image: pytorch/pytorch:2.5.1}");
    if (is_read)
        json_object_set_new(images, name, schema_write(public_image_keys, &image));
    schema_clear(public_image_keys, &image);
    return is_read;
}

static bool read_public_images(const Value *value, GError **error)
{
    return object_read_members(value, "lines of the form `torch: {image: pytorch/pytorch:2.5.1}`",
                               read_public_image, error);
}

static const ValueType registry_type = {.read = read_registry, .clear = text_field_clear};
static const ValueType public_images_type = {.read = read_public_images, .clear = object_clear};

const Key image_config_keys[] = {
    {"registry", &registry_type, .offset = offsetof(ImageConfig, registry)},
    {"max_size", &size_type, .offset = offsetof(ImageConfig, max_size)},
    {"public", &public_images_type, .offset = offsetof(ImageConfig, public_images)},
    {0},
};

const char *image_config_prefix(const ImageConfig *config)
{
    return config->registry ? without_scheme(config->registry, PLAIN_HTTP_SCHEME) : NULL;
}

int64_t image_config_max_size(const ImageConfig *config)
{
    return config->max_size == SPEC_UNSET ? DEFAULT_MAX_SIZE : config->max_size;
}
