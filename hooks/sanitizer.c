/* AddressSanitizer refuses to start behind a preloaded library, for fear that it keeps malloc from it. This
 * one passes every call on. A program that defines this function itself overrides it, and must then set the
 * option. */
__attribute__((visibility("default"))) const char *
sw_sanitizer_options(void) __asm__("__asan_default_options");

const char *sw_sanitizer_options(void)
{
    return "verify_asan_link_order=0";
}
