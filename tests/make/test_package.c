/* What is installed beside the code: the headers, the man page and the completion. tests/make/use-package tries whole
 * installed trees. */
#include "tests/docs/page.h"
#include "tests/support/support.h"

#include <glob.h>

static const struct {
    const char *compiler, *language, *standard;
} dialects[] = { { "cc", "c", "-std=c11" }, { "c++", "c++", "-std=c++11" }, { "c++", "c++", "-std=c++20" } };

START_TEST(each_header_compiles_alone)
{
    glob_t headers;
    ck_assert_int_eq(glob(test_build_path("include/gemmux/*.h"), 0, NULL, &headers), 0);
    for (size_t i = 0; i < headers.gl_pathc; i++) {
        const char *name = strrchr(headers.gl_pathv[i], '/');
        const char *twice = test_format("#include <gemmux%s>\n#include <gemmux%s>\n", name, name);
        const test_output output =
            test_run(dialects[_i].compiler, dialects[_i].standard, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
                     "-Werror", "-fsyntax-only", "-I", test_build_path("include"), "-x", dialects[_i].language,
                     test_write_file("source", twice));
        ck_assert_msg(output.status == 0, "%s: %.2000s", dialects[_i].standard, output.err);
    }
    globfree(&headers);
}
END_TEST

/* A function outside `extern "C"` would compile, but not link. */
START_TEST(every_function_links_from_cxx)
{
    const char *script =
        "{ for header in \"$0\"/include/gemmux/*.h; do echo \"#include <gemmux/${header##*/}>\"; done\n"
        "  echo 'void *volatile taken; int main() {'; sed '/_private_/d; s/.*/taken = (void *)&;/' \"$1\"; echo '}'\n"
        "} | c++ -x c++ - -I\"$0/include\" -L\"$0/lib\" -lgemmux -Wl,--allow-shlib-undefined";
    const test_output output =
        test_run("sh", "-c", script, test_build_path(""), test_source_path("tests/make/exports/libgemmux.txt"));
    ck_assert_msg(output.status == 0, "%.2000s", output.err);
}
END_TEST

static const struct {
    const char *request;
    bool found;
} version_requests[] = {
    { "0.0.1", true },         { "0.1.0 EXACT", true },    { "0.0.1...0.1.0", true }, { "0.0.1...<0.2", true },
    { "0.0.1...<0.1", false }, { "0.0.1...0.0.9", false }, { "0.2...1", false },
};

START_TEST(cmake_finds_version_0_1_0_only_where_it_is_asked_for)
{
    const char *script =
        "sed s/@VERSION@/0.1.0/ \"$0\" >gemmuxConfigVersion.cmake && : >gemmuxConfig.cmake && cmake -S . -B out";
    test_write_file("CMakeLists.txt", test_format("cmake_minimum_required(VERSION 3.19)\nproject(user NONE)\n"
                                                  "find_package(gemmux %s PATHS ${CMAKE_SOURCE_DIR} NO_DEFAULT_PATH)\n"
                                                  "message(STATUS \"found: ${gemmux_FOUND}\")\n",
                                                  version_requests[_i].request));
    const test_output output = test_run("sh", "-c", script, test_source_path("make/gemmuxConfigVersion.cmake.in"));
    test_assert_contains(version_requests[_i].request, output.out,
                         version_requests[_i].found ? "found: 1" : "found: 0");
}
END_TEST

/* What Tab offers at the end of a line of words, with a space before and after each. */
static const char *offers(const char *line)
{
    const char *script =
        ". \"$0\"; read -ra COMP_WORDS <<<\"gemmux $2^\"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
        "COMP_WORDS[-1]=${COMP_WORDS[-1]%^}\n"
        "_gemmux \"$1\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; printf ' %s ' \"${COMPREPLY[*]}\"";
    const test_output output =
        test_run("bash", "-c", script, test_build_path("share/bash-completion/completions/gemmux"),
                 test_build_path("bin/gemmux"), line);
    ck_assert_msg(output.status == 0 && !*output.err, "%s: %s", line, output.err);
    return output.out;
}

static const struct {
    const char *line, *offered;
} completions[] = {
    { "expl", "explain" },
    { "help new", "new-plugin" },
    { "explain --in", "--in --in-b" },
    { "explain --out bf", "bf16" },
    { "explain --in = e", "e4m3 e5m2 e2m1 e8m0" },
    { "explain --math t", "tf32" },
    { "explain --json --sv", "--svg" },
    { "run A.npy --device c", "cpu cuda" },
    { "check --kernel cpu/po", "cpu/portable" },
    { "config ", "check" },
    { "run --config ", "" },
    { "run ", "" },
    { "run -- A.npy --dev", "" },
    { "exec --verify -- localede", "localedef" },
    { "nonesuch --", "" },
};

START_TEST(completion_offers_what_fits)
{
    ck_assert_str_eq(offers(completions[_i].line), test_format(" %s ", completions[_i].offered));
}
END_TEST

START_TEST(man_page_and_completion_have_every_command_option_and_variable)
{
    const char *page = test_run("sed", "s/\\\\-/-/g", test_build_path("share/man/man1/gemmux.1")).out;
    char *commands = test_format("%s", offers(""));
    int count = 0;
    for (const char *command; (command = strtok_r(commands, " ", &commands)) && *command != '-'; count++) {
        const char *start = strstr(page, test_format("\n.SS gemmux %s", command));
        ck_assert_msg(start, "the man page lacks %s", command);
        const char *section = test_format("%.*s", (int)(strstr(start + 1, "\n.S") - start), start);
        const char *offered = offers(test_format("%s --", command));
        for (const char *at = test_gemmux(command, "--help").out; (at = strstr(at + 1, " --"));) {
            const char *line = at;
            while (line[-1] != '\n')
                line--;
            if (at - line != (int)strlen("  -h,"))
                continue;
            const char *option = test_format("%.*s", (int)strcspn(at + 1, " "), at + 1);
            test_assert_contains(command, offered, test_format(" %s ", option));
            if (strcmp(option, "--help") != 0)
                test_assert_contains(command, section, option);
        }
    }
    ck_assert_int_ge(count, 10);

    const char *rows = test_read_file(test_source_path("docs/environment.md"), NULL);
    for (const char *name; (name = next_between(&rows, "\n| `", "`"));)
        test_assert_contains("man page", page, test_format("\n.B %s", name));
}
END_TEST

START_TEST(man_page_formats_without_a_warning)
{
    const test_output output =
        test_run("groff", "-man", "-Tascii", "-ww", "-z", test_build_path("share/man/man1/gemmux.1"));
    ck_assert_msg(output.status == 0 && !*output.err, "%s", output.err);
}
END_TEST

Suite *package_suite(void)
{
    Suite *suite = suite_create("package");
    TCase *tcase = test_case(suite, "package");
    tcase_add_loop_test(tcase, each_header_compiles_alone, 0, test_has_command("c++") ? TEST_COUNT(dialects) : 1);
    test_add_if(test_has_command("c++"), "c++", tcase, every_function_links_from_cxx, 1);
    test_add_if(test_has_command("bash"), "bash", tcase, completion_offers_what_fits, TEST_COUNT(completions));
    test_add_if(test_has_command("bash"), "bash", tcase, man_page_and_completion_have_every_command_option_and_variable,
                1);
    test_add_if(test_has_command("cmake"), "cmake", tcase, cmake_finds_version_0_1_0_only_where_it_is_asked_for,
                TEST_COUNT(version_requests));
    test_add_if(test_has_command("groff"), "groff", tcase, man_page_formats_without_a_warning, 1);
    return suite;
}
