/* gemmux info: what this process would work with. */
#include "cli/commands/commands.h"
#include "cli/support/options.h"

#include <gemmux/inspect.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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
        printf("  cpu     %s, %d thread%s\n", device.name, device.processors, device.processors == 1 ? "" : "s");
    int32_t index = 0;
    for (; gemmux_device_describe(GEMMUX_DEVICE_CUDA, index, &device) == GEMMUX_OK; index++)
        printf("  cuda:%-2d %s, SM %d, %d multiprocessors at %.2f GHz, %" PRId64 " MiB of L2, %.0f GB/s\n", index,
               device.name, device.sm, device.processors, device.clock_ghz, device.l2_bytes >> 20,
               device.memory_gb_per_s);
    if (index == 0)
        printf("  cuda    none: %s\n", gemmux_last_error());
    else if (!loads_a_kernel())
        printf("          cannot be used: %s\n", gemmux_last_error());
}

static void print_types(uint64_t features)
{
    for (gemmux_type type = 1; gemmux_type_name(type); type++)
        if (features & GEMMUX_FEATURE_TYPE(type))
            printf(" %s", gemmux_type_name(type));
}

static void print_kernel(const gemmux_kernel_info *info, int width)
{
    const gemmux_kernel *kernel = info->kernel;
    printf("    %-*s  %s", width, info->name, kernel->summary ? kernel->summary : "");
    for (int i = 0; kernel->params && kernel->params[i]; i++)
        printf("%s%s%s", i == 0 ? " [" : ", ", kernel->params[i]->name, kernel->params[i + 1] ? "" : "]");
    putchar('\n');
}

static void print_plugin(const gemmux_plugin_info *plugin)
{
    if (plugin->skipped) {
        printf("  %s: skipped: %s\n    path: %s\n", plugin->name, plugin->skipped, plugin->path);
        return;
    }
    const gemmux_kernel_info *info = NULL;
    uint64_t features = 0;
    int width = 0;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (info->plugin == plugin) {
            features |= info->kernel->features;
            width = (int)strlen(info->name) > width ? (int)strlen(info->name) : width;
        }
    }
    printf("  %s: %s\n    path: %s\n    types:", plugin->name, plugin->summary, plugin->path);
    print_types(features);
    putchar('\n');
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (info->plugin == plugin)
            print_kernel(info, width);
}

static void print_plugins(void)
{
    puts("\nplugins, and their kernels with [params]");
    if (!gemmux_plugin_at(0))
        puts("  none in GEMMUX_PLUGIN_PATH, or in gemmux/plugins beside the library");
    for (int32_t i = 0; gemmux_plugin_at(i); i++)
        print_plugin(gemmux_plugin_at(i));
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
    const cli_option options[] = {
        { "config", 0, "FILE", "rules to try before the others", .text = &settings.config },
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
    print_plugins();
    cli_families_print(ctx);
    print_configs(ctx);
    gemmux_context_destroy(ctx);
    return CLI_OK;
}
