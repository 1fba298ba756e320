/* gemmux info: what this process would work with. */
#include "cli/commands/commands.h"
#include "cli/support/options.h"
#include "cli/support/terminal.h"
#include "core/text/text.h"

#include <gemmux/inspect.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { DEVICE_INDENT = 10, LIST_SIZE = 1024 };

/* A driver may be new enough for the library, and yet too old for the toolkit that built the plugins. */
static bool loads_a_kernel(void)
{
    const gemmux_operand one = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = 1 };
    const gemmux_problem problem = {
        sizeof problem, .device = GEMMUX_DEVICE_CUDA, .m = 1, .n = 1, .k = 1, .a = one, .b = one, .d = one
    };
    gemmux_plan *plan;
    const gemmux_status status = gemmux_plan_create(NULL, &problem, &plan);

    gemmux_plan_destroy(plan);
    return status != GEMMUX_ERROR_DEVICE;
}

static void print_devices(void)
{
    gemmux_device device = { .struct_size = sizeof device };
    puts("devices");
    if (gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &device) == GEMMUX_OK)
        cli_print_wrapped(stdout, 0, DEVICE_INDENT, "  cpu     %s, %d thread%s", device.name, device.processors,
                          device.processors == 1 ? "" : "s");
    int32_t index = 0;
    for (; gemmux_device_describe(GEMMUX_DEVICE_CUDA, index, &device) == GEMMUX_OK; index++)
        printf("  cuda:%-2d %s, SM %d\n          %d multiprocessors at %.2f GHz, %" PRId64 " MiB of L2, %.0f GB/s\n",
               index, device.name, device.sm, device.processors, device.clock_ghz, device.l2_bytes >> 20,
               device.memory_gb_per_s);
    if (index == 0)
        cli_print_wrapped(stdout, 0, DEVICE_INDENT, "  cuda    none: %s", gemmux_last_error());
    else if (!loads_a_kernel())
        cli_print_wrapped(stdout, 0, DEVICE_INDENT, "          cannot be used: %s", gemmux_last_error());
}

static void print_types(const gemmux_plugin_info *plugin)
{
    const gemmux_kernel_info *info = NULL;
    uint64_t features = 0;
    char list[LIST_SIZE] = "";
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        features |= info->plugin == plugin ? info->kernel->features : 0;
    for (gemmux_type type = 1; gemmux_type_name(type); type++)
        if (features & GEMMUX_FEATURE_TYPE(type))
            gemmux_append(list, sizeof list, " %s", gemmux_type_name(type));
    cli_print_wrapped(stdout, 0, (int)strlen("    types: "), "    types:%s", list);
}

/* Kernels that follow each other often share their params, which are then described once. */
static void print_kernel(const gemmux_kernel_info *info, const gemmux_kernel_info *previous)
{
    const gemmux_param *const *params = info->kernel->params;
    cli_print_wrapped(stdout, 0, 8, "    %s  %s", info->name, info->kernel->summary ? info->kernel->summary : "");
    if (params && *params && previous && previous->kernel->params == params) {
        puts("      the same params");
        return;
    }
    for (; params && *params; params++)
        cli_print_wrapped(stdout, 0, 8, "      %s: %s", (*params)->name, (*params)->summary ? (*params)->summary : "");
}

static void print_kernel_names(const gemmux_plugin_info *plugin)
{
    const gemmux_kernel_info *info = NULL;
    int column = 0;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (info->plugin != plugin)
            continue;
        if (column > 0 && column + (int)strlen(info->name) + (int)strlen(", ,") > CLI_COLUMNS) {
            puts(",");
            column = 0;
        }
        column += printf("%s%s", column ? ", " : "    ", info->name);
    }
    if (column > 0)
        putchar('\n');
}

static void print_plugin(const gemmux_plugin_info *plugin, bool verbose)
{
    const gemmux_kernel_info *info = NULL;
    cli_print_wrapped(stdout, 0, 6, "  %s: %s%s", plugin->name, plugin->skipped ? "skipped: " : "",
                      plugin->skipped ? plugin->skipped : plugin->summary);
    if (verbose || plugin->skipped)
        printf("    path: %s\n", plugin->path);
    if (!verbose) {
        print_kernel_names(plugin);
    } else if (!plugin->skipped) {
        print_types(plugin);
        for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
            if (info->plugin == plugin)
                print_kernel(info, gemmux_kernel_at(i - 1));
    }
}

static void print_plugins(bool verbose)
{
    const gemmux_plugin_info *plugin = NULL;
    const char *folder = "";
    int length = 0;
    if (!gemmux_plugin_at(0))
        puts("\nplugins\n  none in GEMMUX_PLUGIN_PATH, or in gemmux/plugins beside the library");
    for (int32_t i = 0; (plugin = gemmux_plugin_at(i)); i++) {
        const int own_length = (int)(basename(plugin->path) - plugin->path);
        if (own_length != length || strncmp(plugin->path, folder, (size_t)length) != 0) {
            folder = plugin->path;
            length = own_length;
            printf("\nplugins in %.*s\n", length, folder);
        }
        print_plugin(plugin, verbose);
    }
}

static void print_configs(gemmux_context *ctx)
{
    const gemmux_config_info *config = NULL;
    puts("\nconfigs, in the order tried");
    for (int32_t i = 0; (config = gemmux_config_at(ctx, i)); i++)
        printf("  %s: %" PRId64 " rule%s\n", config->source, config->rule_count, config->rule_count == 1 ? "" : "s");
}

int cli_info(int argc, char **argv)
{
    gemmux_context_options settings = { .struct_size = sizeof settings };
    bool verbose = false;
    const cli_option options[] = {
        { "config", 0, "FILE", "rules to try before the others", .text = &settings.config },
        { "verbose", 'v', NULL, "describe each kernel, with its params", .flag = &verbose },
        { 0 },
    };
    const cli_syntax syntax = {
        .about =
            "Lists the devices, the plugins with their kernels, the plugin that each type runs on, and the configs\n"
            "in force. A file that was skipped as a plugin is listed with the reason.",
        .options = options
    };
    int status = CLI_OK;
    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    gemmux_context *ctx = NULL;
    if (gemmux_context_create(&settings, &ctx) != GEMMUX_OK)
        return cli_fail("%s", gemmux_last_error());
    printf("gemmux %s\n\n", gemmux_version());
    print_devices();
    print_plugins(verbose);
    cli_families_print(ctx);
    print_configs(ctx);
    gemmux_context_destroy(ctx);
    return CLI_OK;
}
