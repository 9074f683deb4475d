#include "base/catalog.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

static const char *const extensions[] = { ".yaml", ".yml", NULL };

const struct embedded_file *embedded_find(const char *name)
{
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}

static struct strlist user_folders(const char *kind)
{
    struct strlist folders = { 0 };
    const char *search_path = getenv("BENCHMARK_TRAIN_PATH");
    strlist_split(&folders, search_path ? search_path : "", ':');
    char *config_home = path_user_folder("XDG_CONFIG_HOME", ".config");
    if (config_home)
        strlist_add_owned(&folders, config_home);
    for (size_t i = 0; i < folders.count; i++)
        replace_string(&folders.items[i], path_join(folders.items[i], kind));
    return folders;
}

/* 0 unless file is a YAML file. */
static size_t extension_length(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot && text_index(dot, extensions) >= 0 ? strlen(dot) : 0;
}

static void add_name(struct strlist *names, const char *file)
{
    char *name = xstrndup(file, strlen(file) - extension_length(file));
    if (extension_length(file) && file[0] != '.' && !strlist_contains(names, name))
        strlist_add(names, name);
    free(name);
}

void catalog_names(const char *kind, struct strlist *names)
{
    size_t kind_length = strlen(kind);
    for (const struct embedded_file *file = embedded_files; file->name; file++)
        if (text_starts_with(file->name, kind) && file->name[kind_length] == '/')
            add_name(names, file->name + kind_length + 1);

    struct strlist folders = user_folders(kind);
    for (size_t i = 0; i < folders.count; i++) {
        struct strlist files = { 0 };
        struct error absent; /* most users have none of these folders */
        folder_list(folders.items[i], &files, &absent);
        for (size_t j = 0; j < files.count; j++)
            add_name(names, files.items[j]);
        strlist_free(&files);
    }
    strlist_free(&folders);
    strlist_sort(names);
}

static char *find_user_file(const char *kind, const char *name)
{
    char *path = NULL;
    struct strlist folders = user_folders(kind);
    for (size_t i = 0; !path && i < folders.count; i++) {
        for (size_t j = 0; !path && extensions[j]; j++) {
            path = xformat("%s/%s%s", folders.items[i], name, extensions[j]);
            if (!path_exists(path))
                replace_string(&path, NULL);
        }
    }
    strlist_free(&folders);
    return path;
}

static struct yaml_tree *load_embedded(const char *kind, const char *name, struct error *err)
{
    char *file_name = xformat("%s/%s.yaml", kind, name);
    const struct embedded_file *file = embedded_find(file_name);
    free(file_name);
    if (file)
        return yaml_tree_parse(file->name, file->bytes, (size_t)(file->end - file->bytes), err);

    struct strlist names = { 0 };
    catalog_names(kind, &names);
    error_set(err, "'%s' is not among the %s; %s", name, kind,
              text_hint(name, (const char *const *)names.items).text);
    strlist_free(&names);
    return NULL;
}

struct yaml_tree *catalog_load(const char *kind, const char *name, struct error *err)
{
    if (strchr(name, '/') || extension_length(name))
        return yaml_tree_load(name, err);
    char *path = find_user_file(kind, name);
    struct yaml_tree *tree = path ? yaml_tree_load(path, err) : load_embedded(kind, name, err);
    free(path);
    return tree;
}
