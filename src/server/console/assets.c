#include "server/console/assets.h"

#include "base/embedded.h"
#include "base/files.h"
#include "base/hash.h"

#define PAGE "index.html"
#define FOLDER "assets"

enum {
    FILE_SIZE_LIMIT = 64 * 1024 * 1024,
};

typedef struct Pair {
    const char *name;
    const char *value;
} Pair;

static const Pair headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "same-origin"},
    /* So that a job's page which the console opens gets no hold of its window. */
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Origin-Agent-Cluster", "?1"},
    {"Permissions-Policy", "camera=(), microphone=(), geolocation=()"},
    {"Vary", "Accept-Encoding"},
};

static const Pair types_by_ending[] = {
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".json", "application/json"},
};

/* The best first. */
static const Pair endings_by_encoding[] = {{"br", ".br"}, {"gzip", ".gz"}};

static const char *development_folder(void)
{
    const char *folder = g_getenv("STOKER_CONSOLE_FOLDER");
    return folder && *folder ? folder : NULL;
}

/* Only in development does it block. */
static GBytes *load(const char *name)
{
    if (development_folder()) {
        g_autofree char *path = g_build_filename(development_folder(), name, NULL);
        GString *content = file_read(path, FILE_SIZE_LIMIT, NULL);
        return content ? g_string_free_to_bytes(content) : NULL;
    }
    for (const EmbeddedData *file = console_files; file->name; file++) {
        if (g_str_equal(file->name, name))
            return g_bytes_new_static(file->data, file->size);
    }
    return NULL;
}

static Bytes view_of(GBytes *bytes)
{
    return (Bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

bool assets_check(GError **error)
{
    return development_folder() || console_files[0].name ||
           error_set(error, ERROR_NOT_FOUND,
                     "this server was built without the web console; build it with -DSTOKER_CONSOLE=ON");
}

bool assets_are_asked_for(const HttpRequest *request)
{
    const char *method = http_request_method(request);
    const char *first = http_request_path(request)[0];
    return (g_str_equal(method, "GET") || g_str_equal(method, "HEAD")) && g_strcmp0(first, "api") != 0 &&
           g_strcmp0(first, "metrics") != 0;
}

/* NULL for a name that no asset has. */
static char *name_asset(const char *const *path)
{
    bool is_plain = path[1] && !path[2] && *path[1] != '.' && !strchr(path[1], '/');
    return is_plain ? g_strconcat(FOLDER "/", path[1], NULL) : NULL;
}

static const char *type_of(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(types_by_ending); index++) {
        if (g_str_has_suffix(name, types_by_ending[index].name))
            return types_by_ending[index].value;
    }
    return "application/octet-stream";
}

static bool accepts(const HttpRequest *request, const char *encoding)
{
    const char *header = http_request_header(request, "Accept-Encoding");
    g_auto(GStrv) offers = g_strsplit(header ? header : "", ",", -1);
    for (char **offer = offers; *offer; offer++) {
        const char *weight = strstr(*offer, "q=");
        bool is_refused = weight && g_ascii_strtod(weight + strlen("q="), NULL) <= 0;
        if (g_ascii_strcasecmp(g_strstrip(g_strdelimit(*offer, ";", '\0')), encoding) == 0)
            return !is_refused;
    }
    return false;
}

static void send_smallest(HttpRequest *request, const char *name, GBytes *plain)
{
    for (size_t index = 0; index < G_N_ELEMENTS(endings_by_encoding); index++) {
        const Pair *encoding = &endings_by_encoding[index];
        g_autofree char *twin = g_strconcat(name, encoding->value, NULL);
        g_autoptr(GBytes) packed = accepts(request, encoding->name) ? load(twin) : NULL;
        if (packed) {
            http_add_header(request, "Content-Encoding", encoding->name);
            http_respond(request, 200, type_of(name), view_of(packed));
            return;
        }
    }
    http_respond(request, 200, type_of(name), view_of(plain));
}

/* The page names the assets, so a browser must ask each time whether it has changed. */
static void send_page(HttpRequest *request, GBytes *page)
{
    Hash hash = hash_of(view_of(page));
    g_autofree char *tag = g_strdup_printf("W/\"%.16s\"", hash.text);
    http_add_header(request, "ETag", tag);
    http_add_header(request, "Cache-Control", "no-cache");
    if (g_strcmp0(http_request_header(request, "If-None-Match"), tag) == 0)
        http_respond(request, 304, NULL, (Bytes){0});
    else
        send_smallest(request, PAGE, page);
}

void assets_serve(HttpRequest *request)
{
    for (size_t index = 0; index < G_N_ELEMENTS(headers); index++)
        http_add_header(request, headers[index].name, headers[index].value);
    const char *const *path = http_request_path(request);
    bool is_asset = g_strcmp0(path[0], FOLDER) == 0;
    g_autofree char *name = is_asset ? name_asset(path) : g_strdup(PAGE);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = assets_check(&error) && name ? load(name) : NULL;
    if (!content) {
        g_autofree char *text =
            g_strdup_printf("Stoker: %s\n", error ? error->message : "there is no such file");
        http_respond(request, 404, "text/plain; charset=utf-8", bytes_of_text(text));
    } else if (is_asset) {
        /* Its name has its content's hash. */
        http_add_header(request, "Cache-Control", "public, max-age=31536000, immutable");
        send_smallest(request, name, content);
    } else {
        send_page(request, content);
    }
}
