#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analyzers/read/elf/demangle.h"

static void expect(const char *symbol, const char *plain)
{
    char *name = sw_plain_name(symbol);
    assert_string_equal(name, plain);
    free(name);
}

static void parts_and_copies_fold_into_their_function(void **state)
{
    (void)state;
    expect("parse.cold", "parse");
    expect("parse.part.0.cold.3", "parse");
    expect("parse.constprop.0.isra.0", "parse");
    expect("parse.lto_priv.12", "parse");
    expect("parse.llvm.1234567890123", "parse");
    expect("memcpy@@GLIBC_2.14", "memcpy");
    expect("_ZN4shop5parseEPKc.isra.0.cold", "shop::parse");
}

static void other_names_are_left_alone(void **state)
{
    (void)state;
    static const char *const names[] = {
        "main.part", "runtime.mallocgc", "sha256", "i", "_Z", "_Rest", ".cold", ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        expect(names[i], names[i]);
}

static void cxx_names_have_no_parameters(void **state)
{
    (void)state;
    expect("_ZNK4shop4Cart5totalEi", "shop::Cart::total");
    expect("_Z3maxIiET_S0_S0_", "max<int>");
    expect("_ZN4shop4nameB5cxx11Ei", "shop::name");
    expect("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
    expect("_ZZNK4Cart4nextEiE4lock", "Cart::next::lock");
    expect("_ZZ4workiENKUliE_clEi", "work::{lambda(int)#1}::operator()");
    expect("_ZZNK4CartclEvE4lock", "Cart::operator()::lock");
    expect("_Znwm", "operator new");
}

static void rust_names_have_no_hash(void **state)
{
    (void)state;
    expect("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total");
    expect("_ZN4shop4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.42",
           "shop::main::{{closure}}");
    expect("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
}

static void name_that_expands_exponentially_is_cut(void **state)
{
    (void)state;
    /* Each template argument is a pair of the one before it. */
    char symbol[512] = "_Z1fI1pIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 16, "S0_IS%c_S%c_E", *digit, *digit);
    snprintf(symbol + strlen(symbol), 16, "Evv");
    char *name = sw_plain_name(symbol);
    assert_int_equal(strlen(name), SW_NAME_MAX + 3);
    assert_string_equal(name + SW_NAME_MAX, "...");
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_and_copies_fold_into_their_function),
        cmocka_unit_test(other_names_are_left_alone),
        cmocka_unit_test(cxx_names_have_no_parameters),
        cmocka_unit_test(rust_names_have_no_hash),
        cmocka_unit_test(name_that_expands_exponentially_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
