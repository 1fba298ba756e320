#include "core/loader/registry.h"

#include "core/base/error.h"
#include "core/base/lock.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const gemmux_registry no_plugins;
static const gemmux_registry *_Atomic current = &no_plugins;
static atomic_bool searched;
static char library_path[PATH_MAX];

/* The loader may know us by a relative path, which is good only until the program changes its folder. */
static __attribute__((constructor)) void locate_library(void)
{
    Dl_info self;
    if (!library_path[0] && (!dladdr(library_path, &self) || !realpath(self.dli_fname, library_path)))
        library_path[0] = '\0';
}

static gemmux_loaded_plugin *plugin_in_use(const gemmux_registry *registry, const char *name)
{
    for (int32_t i = 0; i < registry->plugin_count; i++)
        if (!registry->plugins[i]->info.skipped && strcmp(registry->plugins[i]->info.name, name) == 0)
            return registry->plugins[i];
    return NULL;
}

/* Makes current a registry that has `added` at its end, and lacks `removed`. */
static gemmux_status publish(gemmux_loaded_plugin *added, const gemmux_loaded_plugin *removed)
{
    const gemmux_registry *old = current;
    const size_t plugins = (size_t)old->plugin_count + 1,
                 kernels = (size_t)old->kernel_count + (size_t)added->kernel_count;
    gemmux_registry *registry = calloc(1, sizeof *registry + (plugins + 2 * kernels) * sizeof(void *));
    if (!registry)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for the plugin %s", added->info.name);
    registry->previous = old;
    registry->plugins = (gemmux_loaded_plugin **)(registry + 1);
    registry->kernels = (const gemmux_loaded_kernel **)(registry->plugins + plugins);
    registry->copies = registry->kernels + kernels;
    for (int32_t i = 0; i <= old->plugin_count; i++) {
        gemmux_loaded_plugin *plugin = i < old->plugin_count ? old->plugins[i] : added;
        if (plugin == removed)
            continue;
        registry->plugins[registry->plugin_count++] = plugin;
        for (int32_t j = 0; j < plugin->kernel_count; j++) {
            registry->kernels[registry->kernel_count++] = &plugin->kernels[j];
            if (plugin->kernels[j].entry.operation == GEMMUX_OPERATION_COPY)
                registry->copies[registry->copy_count++] = &plugin->kernels[j];
        }
    }
    current = registry;
    return GEMMUX_OK;
}

static void discard(gemmux_loaded_plugin *plugin)
{
    free((char *)plugin->info.skipped);
    free((char *)plugin->info.name);
    free((char *)plugin->info.path);
    free(plugin->kernels);
    free(plugin);
}

/* Each part of the search returns false if memory runs out, which is no reason to skip a plugin for good. */
static bool open_or_skip(gemmux_loaded_plugin *plugin)
{
    const gemmux_loaded_plugin *namesake = plugin_in_use(current, plugin->info.name);
    const gemmux_status status =
        namesake ? gemmux_fail(GEMMUX_ERROR_PLUGIN, "%s has the same name, and comes first", namesake->info.path)
                 : gemmux_plugin_open(plugin);
    if (status == GEMMUX_OK || status == GEMMUX_ERROR_MEMORY)
        return status == GEMMUX_OK;
    gemmux_log("skipping %s: %s", plugin->info.path, gemmux_last_error());
    plugin->info.skipped = strdup(gemmux_last_error());
    return plugin->info.skipped;
}

static bool add_found(const char *path)
{
    gemmux_loaded_plugin *plugin = gemmux_plugin_new(path);
    const bool added = plugin && open_or_skip(plugin) && publish(plugin, NULL) == GEMMUX_OK;
    if (plugin && !added)
        discard(plugin);
    return added;
}

static int is_plugin_name(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".so") == 0;
}

/* Unlike alphasort, the same in every locale. */
static int by_name(const struct dirent **first, const struct dirent **second)
{
    return strcmp((*first)->d_name, (*second)->d_name);
}

static bool already_found(const char *path)
{
    const gemmux_registry *registry = current;
    for (int32_t i = 0; i < registry->plugin_count; i++)
        if (strcmp(registry->plugins[i]->info.path, path) == 0)
            return true;
    return false;
}

static bool search_folder(const char *given, bool may_be_missing)
{
    char folder[PATH_MAX];
    struct dirent **entries = NULL;
    const int count = realpath(given, folder) ? scandir(folder, &entries, is_plugin_name, by_name) : -1;
    bool finished = count >= 0 || errno != ENOMEM;
    if (count < 0 && finished && !may_be_missing)
        gemmux_warn("ignoring %s in GEMMUX_PLUGIN_PATH: %s", given, strerror(errno));
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        finished = finished && (already_found(path) || add_found(path));
        free(entries[i]);
    }
    free(entries);
    return finished;
}

/* Visits the folders of plugins in their order, for as long as `visit` returns true. Returns whether it always did. */
static bool each_folder(bool (*visit)(const char *folder, bool may_be_missing))
{
    char folder[PATH_MAX + sizeof "/gemmux/plugins"];
    const char *list = secure_getenv("GEMMUX_PLUGIN_PATH");
    while (list && *list) {
        const int length = (int)strcspn(list, ":");
        snprintf(folder, sizeof folder, "%.*s", length, list);
        if (length > 0 && !visit(folder, false))
            return false;
        list += length + (list[length] == ':');
    }
    locate_library(); /* in case another constructor calls us before ours has run */
    const char *slash = strrchr(library_path, '/');
    if (slash)
        snprintf(folder, sizeof folder, "%.*s/gemmux/plugins", (int)(slash - library_path), library_path);
    return !slash || visit(folder, true);
}

static bool search(void)
{
    char *message = strdup(gemmux_last_error());
    const bool finished = each_folder(search_folder);
    /* A skipped plugin is not a failed call, so the thread's message is put back. */
    gemmux_fail(GEMMUX_OK, "%s", message ? message : "");
    free(message);
    return finished;
}

static bool lacks_rules(const char *folder, bool may_be_missing)
{
    DIR *entries = opendir(folder);
    const struct dirent *entry = NULL;
    (void)may_be_missing;
    while (entries && (entry = readdir(entries)) && fnmatch("*.json", entry->d_name, 0) != 0)
        continue;
    if (entries)
        closedir(entries);
    return !entry;
}

bool gemmux_registry_may_have_rules(void)
{
    return searched || !each_folder(lacks_rules);
}

const gemmux_registry *gemmux_registry_get(void)
{
    if (!searched && !gemmux_lock_is_held()) {
        gemmux_lock();
        searched = searched || search();
        gemmux_unlock();
    }
    return current;
}

bool gemmux_registry_is_complete(void)
{
    return searched;
}

const gemmux_plugin_info *gemmux_plugin_at(int32_t index)
{
    const gemmux_registry *registry = gemmux_registry_get();
    return index >= 0 && index < registry->plugin_count ? &registry->plugins[index]->info : NULL;
}

const gemmux_kernel_info *gemmux_kernel_at(int32_t index)
{
    const gemmux_registry *registry = gemmux_registry_get();
    return index >= 0 && index < registry->kernel_count ? &registry->kernels[index]->info : NULL;
}

/* Resolves the folder alone, since a link's own name is the plugin's. */
static bool make_absolute(const char *path, char *absolute, size_t size)
{
    char given[PATH_MAX], folder[PATH_MAX];
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    snprintf(given, sizeof given, "%.*s.", (int)(file - path), path);
    if (!realpath(given, folder))
        return false;
    snprintf(absolute, size, "%s/%s", folder, file);
    return true;
}

/* Takes over `added`, which is NULL if memory ran out. Messages call it `label`. */
static gemmux_status add_or_replace(gemmux_loaded_plugin *added, const char *label, const gemmux_plugin_info **plugin)
{
    if (!added)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for the plugin %s", label);
    gemmux_registry_get();
    gemmux_status status = gemmux_refuse_reentry();
    gemmux_lock();
    if (status == GEMMUX_OK)
        status = gemmux_plugin_open(added);
    if (status == GEMMUX_OK)
        status = publish(added, plugin_in_use(current, added->info.name));
    gemmux_unlock();
    if (status != GEMMUX_OK) {
        discard(added);
        return gemmux_fail(status, "%s: %s", label, gemmux_last_error());
    }
    if (plugin)
        *plugin = &added->info;
    return GEMMUX_OK;
}

gemmux_status gemmux_plugin_load(const char *path, const gemmux_plugin_info **plugin)
{
    char absolute[PATH_MAX + NAME_MAX + 2];
    if (plugin)
        *plugin = NULL;
    if (!path)
        return REFUSE("path is NULL");
    if (!make_absolute(path, absolute, sizeof absolute))
        return REFUSE_PLUGIN("%s: it cannot be opened: %s", path, strerror(errno));
    return add_or_replace(gemmux_plugin_new(absolute), path, plugin);
}

gemmux_status gemmux_plugin_register(const char *name, gemmux_plugin_entry *entry, const gemmux_plugin_info **plugin)
{
    if (plugin)
        *plugin = NULL;
    if (!name || !entry)
        return REFUSE("%s is NULL", name ? "entry" : "name");
    return add_or_replace(gemmux_plugin_new_in_program(name, entry), name, plugin);
}
