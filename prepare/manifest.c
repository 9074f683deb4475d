#include "prepare/manifest.h"

#include <limits.h>
#include <string.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/url.h"
#include "prepare/folders.h"

static const char *const unpackings[] = { "archive", "decompress", "copy", NULL };
static const char *const archive_endings[] = { ".tar",     ".tar.gz", ".tgz",     ".tar.xz", ".txz",
                                               ".tar.zst", ".tzst",   ".tar.bz2", ".tbz2",   ".zip",
                                               ".rar",     ".7z",     NULL };
static const char *const compressed_endings[] = { ".gz", ".xz", ".zst", ".bz2", NULL };

/* The length of the ending that name has, or 0. */
static size_t ending_length(const char *name, const char *const *endings)
{
    size_t length = strlen(name);
    for (; *endings; endings++)
        if (length > strlen(*endings) && strcasecmp(name + length - strlen(*endings), *endings) == 0)
            return strlen(*endings);
    return 0;
}

static bool check_inner_path(const struct node *node, const char *path, struct error *err)
{
    if (path && !path_is_plain(path))
        return node_fail(node, err, "'%s' must be a relative path with no '.' or '..' in it", path);
    return true;
}

static bool read_inner_path(const struct node *map, const char *key, const char **out, struct error *err)
{
    return node_read_text(map, key, out, err) && check_inner_path(node_get(map, key), *out, err);
}

/* The folder may start with "..", because some jobs run in a subfolder of their checkout. */
static bool read_folder(const struct node *root, const char **out, struct error *err)
{
    if (!node_read_text(root, "folder", out, err))
        return false;
    if (*out && **out == '/')
        return node_fail(node_get(root, "folder"), err, "folder must be relative to the checkout");
    return true;
}

static bool read_sum(const struct node *map, const char *key, const char **out, struct error *err)
{
    if (!node_read_text(map, key, out, err))
        return false;
    if (text_equal(*out, "unknown"))
        *out = NULL;
    size_t digits = sizeof(struct sha256_hex) - 1;
    if (*out && (strlen(*out) != digits || strspn(*out, "0123456789abcdefABCDEF") != digits))
        return node_fail(node_get(map, key), err, "%s must be 64 hexadecimal digits, or 'unknown'", key);
    return true;
}

static char *resolve_local_source(const struct node *node, const char *source)
{
    static const char scheme[] = "file://";
    const char *home = getenv("HOME");
    if (text_starts_with(source, scheme))
        return url_decode(source + strlen(scheme), strlen(source) - strlen(scheme));
    if (home && text_starts_with(source, "~/"))
        return path_join(home, source + 2);
    char *manifest_path = path_absolute(node->file);
    char *folder = path_folder(manifest_path);
    char *path = path_join(folder, source);
    free(folder);
    free(manifest_path);
    return path;
}

static bool read_sources(const struct node *entry, struct manifest_file *file, struct error *err)
{
    if (!node_read_strings(entry, "sources", &file->sources, err))
        return false;
    if (!file->sources.count)
        return node_fail(entry, err, "sources must name at least one path or address");
    const struct node *node = node_get(entry, "sources");
    for (size_t i = 0; i < file->sources.count; i++) {
        char **source = &file->sources.items[i];
        if (!url_has_scheme(*source) || text_starts_with(*source, "file:///"))
            replace_string(source, resolve_local_source(node, *source));
        else if (!url_is_valid(*source))
            return node_fail(node, err, "source %zu is neither a path nor a valid http(s) address", i + 1);
    }
    const char *first = file->sources.items[0];
    file->source_name = url_is_http(first) ? url_file_name(first) : xstrdup(path_name(first));
    return true;
}

static bool read_unpacking(const struct node *entry, struct manifest_file *file, struct error *err)
{
    size_t compressed = ending_length(file->source_name, compressed_endings);
    int unpacking = compressed ? UNPACK_DECOMPRESS : UNPACK_COPY;
    if (ending_length(file->source_name, archive_endings))
        unpacking = UNPACK_ARCHIVE;
    const char *name = NULL;
    if (!node_read_choice(entry, "unpack", unpackings, &unpacking, err) ||
        !node_read_text(entry, "name", &name, err))
        return false;

    file->unpacking = (enum unpacking)unpacking;
    size_t kept = strlen(file->source_name) - (unpacking == UNPACK_DECOMPRESS ? compressed : 0);
    file->name = name ? xstrdup(name) : xstrndup(file->source_name, kept);
    if (unpacking == UNPACK_ARCHIVE) {
        if (name || file->unpacked_sha256)
            return node_fail(entry, err, "name and unpacked_sha256 are for a single file, not an archive");
    } else if (file->from) {
        return node_fail(entry, err, "from is for an archive; add 'unpack: archive' if this is one");
    } else if (!path_is_plain(file->name) || strchr(file->name, '/')) {
        return node_fail(entry, err, "'%s' is not a file name; give one as name", file->name);
    }
    return true;
}

static bool read_file_entry(const struct node *entry, struct manifest_file *file, struct error *err)
{
    static const char *const keys[] = { "sources",       "sha256", "unpacked_sha256",
                                        "unpacked_size", "unpack", "name",
                                        "from",          "to",     NULL };
    static const char *const required[] = { "sources", NULL };
    return node_check_keys(entry, keys, required, err) && read_sources(entry, file, err) &&
           read_sum(entry, "sha256", &file->sha256, err) &&
           read_sum(entry, "unpacked_sha256", &file->unpacked_sha256, err) &&
           node_read_long(entry, "unpacked_size", 1, LONG_MAX, &file->unpacked_size, err) &&
           read_inner_path(entry, "from", &file->from, err) && read_inner_path(entry, "to", &file->to, err) &&
           read_unpacking(entry, file, err);
}

static bool read_files(const struct node *root, struct manifest *manifest, struct error *err)
{
    const struct node *files;
    if (!node_read_nested(root, "files", NODE_LIST, &files, err))
        return false;
    if (!files->count)
        return node_fail(root, err, "files must list at least one file");
    for (size_t i = 0; i < files->count; i++)
        if (!read_file_entry(files->items[i], ARRAY_PUSH(manifest->files, manifest->file_count), err))
            return false;
    return true;
}

static bool read_path_pairs(const struct node *root, const char *key, const struct node **out,
                            struct error *err)
{
    if (!node_read_nested(root, key, NODE_MAP, out, err))
        return false;
    for (size_t i = 0; i < (*out)->count; i++) {
        const struct node *left = (*out)->keys[i];
        const struct node *right = (*out)->items[i];
        if (right->kind != NODE_SCALAR)
            return node_fail(left, err, "each entry of %s must be PATH: PATH", key);
        if (!check_inner_path(left, left->text, err) || !check_inner_path(right, right->text, err))
            return false;
    }
    return true;
}

static bool read_expected(const struct node *root, struct strlist *expected, struct error *err)
{
    bool ok = node_read_strings(root, "expect", expected, err);
    for (size_t i = 0; ok && i < expected->count; i++)
        ok = check_inner_path(node_get(root, "expect"), expected->items[i], err);
    return ok;
}

static void add_pairs(struct buf *out, const char *label, const struct node *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        buf_add_text(out, label);
        json_write_string(out, pairs->keys[i]->text);
        json_write_string(out, pairs->items[i]->text);
    }
}

/* Where a sum is known the sources are left out, so that a new mirror does not mean a new download. */
static struct sha256_hex compute_identity(const struct manifest *manifest)
{
    struct buf facts = { 0 };
    for (size_t i = 0; i < manifest->file_count; i++) {
        const struct manifest_file *file = &manifest->files[i];
        const char *sum = file->unpacked_sha256 ? file->unpacked_sha256 : file->sha256;
        buf_add_text(&facts, unpackings[file->unpacking]);
        json_write_string(&facts, sum ? sum : file->sources.items[0]);
        json_write_string(&facts, file->unpacking == UNPACK_ARCHIVE ? "" : file->name);
        json_write_string(&facts, file->from ? file->from : "");
        json_write_string(&facts, file->to ? file->to : "");
    }
    add_pairs(&facts, "rename", manifest->renames);
    add_pairs(&facts, "link", manifest->links);
    struct sha256_hex identity = sha256_of(facts.data, facts.length);
    buf_free(&facts);
    return identity;
}

bool manifest_load(const char *name, struct manifest *manifest, struct error *err)
{
    static const char *const keys[] = { "description", "note",  "folder", "files",
                                        "rename",      "links", "expect", NULL };
    static const char *const required[] = { "files", NULL };
    static const char *const extensions[] = { ".yaml", ".yml", NULL };
    *manifest = (struct manifest){ .tree = catalog_load("datasets", name, err) };
    if (!manifest->tree)
        return false;

    const char *file_name = path_name(name);
    manifest->name = xstrndup(file_name, strlen(file_name) - ending_length(file_name, extensions));
    const struct node *root = yaml_tree_root(manifest->tree);
    if (!node_check_keys(root, keys, required, err) ||
        !node_read_text(root, "description", &manifest->description, err) ||
        !node_read_text(root, "note", &manifest->note, err) || !read_folder(root, &manifest->folder, err) ||
        !read_files(root, manifest, err) || !read_path_pairs(root, "rename", &manifest->renames, err) ||
        !read_path_pairs(root, "links", &manifest->links, err) ||
        !read_expected(root, &manifest->expected, err))
        return false;
    manifest->identity = compute_identity(manifest);
    return true;
}

void manifest_free(struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->file_count; i++) {
        strlist_free(&manifest->files[i].sources);
        free(manifest->files[i].source_name);
        free(manifest->files[i].name);
    }
    free(manifest->files);
    free(manifest->name);
    strlist_free(&manifest->expected);
    yaml_tree_free(manifest->tree);
}

char *source_for_display(const char *source)
{
    return url_is_http(source) ? url_for_display(source) : xstrdup(source);
}
