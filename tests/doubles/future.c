/* A plugin of an ABI that is yet to come. */
__attribute__((visibility("default"))) const void *gemmux_plugin_v2(const void *host)
{
    return host;
}
