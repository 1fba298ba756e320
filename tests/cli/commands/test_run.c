/* gemmux run, on files that the tests put together byte by byte. */
#include "cli/numpy/npy.h"
#include "tests/support/support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct npy_file {
    const char *descr, *shape;
    const char *values; /* in the file's order; a complex number is two */
    bool fortran;
    int version, padding;
} npy_file;

/* The bits of a value, which for float16 is a small positive whole number. */
static uint64_t encode(char kind, size_t size, double value)
{
    const union {
        float value;
        uint32_t bits;
    } narrow = { (float)value };
    const union {
        double value;
        uint64_t bits;
    } wide = { value };
    if (kind != 'f' && kind != 'c')
        return (uint64_t)(int64_t)value;
    if (size == 2)
        return value == 0 ? 0 : (narrow.bits >> 13) - ((127 - 15) << 10);
    return size == 4 ? narrow.bits : wide.bits;
}

static const char *write_npy(const char *name, npy_file npy)
{
    const char *header = test_format("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", npy.descr,
                                     npy.fortran ? "True" : "False", npy.shape);
    const size_t length = (strlen(header) + 10 + 64) / 64 * 64 - 10 + (size_t)npy.padding;
    FILE *file = fopen(test_temp_path(name), "wb");
    fprintf(file, "\x93NUMPY%c%c", npy.version ? npy.version : 1, 0);
    for (int i = 0; i < (npy.version > 1 ? 4 : 2); i++)
        fputc((int)(length >> 8 * i & 0xFF), file);
    fprintf(file, "%-*s\n", (int)length - 1, header);

    const size_t size = strtoul(npy.descr + 2, NULL, 10) / (npy.descr[1] == 'c' ? 2 : 1);
    for (char *at = test_format("%s", npy.values); *at;) {
        const uint64_t bits = encode(npy.descr[1], size, strtod(at, &at));
        for (size_t i = 0; i < size; i++)
            fputc((int)(bits >> 8 * (npy.descr[0] == '>' ? size - 1 - i : i) & 0xFF), file);
    }
    fclose(file);
    return test_temp_path(name);
}

#define NPY(type, dimensions, ...)                                                                                     \
    {                                                                                                                  \
        .descr = type, .shape = dimensions, .values = __VA_ARGS__                                                      \
    }
#define A(type) NPY(type, "(2, 3)", "1 2 3 4 5 6")
#define B(type) NPY(type, "(3, 2)", "1 0 0 1 1 1")
#define D(type) NPY(type, "(2, 2)", "4 5 10 11")

static const struct {
    const char *name;
    npy_file a, b, d;
} products[] = {
    { "float16", A("<f2"), B("<f2"), D("<f2") },
    { "float32", A("<f4"), B("<f4"), D("<f4") },
    { "float64", A("<f8"), B("<f8"), D("<f8") },
    { "Fortran order", NPY("<f4", "(2, 3)", "1 4 2 5 3 6", .fortran = true), B("<f4"), D("<f4") },
    { "big-endian", A(">f8"), B(">i2"), D("<f8") },
    { "version 2", NPY("<f4", "(2, 3)", "1 2 3 4 5 6", .version = 2, .padding = 70000), B("<f4"), D("<f4") },
    { "version 3", A("<f4"), NPY("<f4", "(3, 2)", "1 0 0 1 1 1", .version = 3), D("<f4") },
    { "long header", NPY("<f4", "(2L,3L,)", "1 2 3 4 5 6", .padding = 4099), B("<f4"), D("<f4") },
    { "float16 by float32", A("<f2"), B("<f4"), D("<f4") },
    { "uint8 by float16", A("|u1"), B("<f2"), D("<f2") },
    { "int32 by float32", A("<i4"), B("<f4"), D("<f8") },
    { "int64 by bool", A("<i8"), B("|b1"), D("<i8") },
    { "bool", NPY("|b1", "(2, 2)", "1 1 0 0"), NPY("|b1", "(2,)", "1 1"), NPY("|b1", "(2,)", "1 0") },
    { "int8", NPY("|i1", "(2,)", "-128 127"), NPY("|i1", "(2,)", "-128 127"), NPY("<i4", "()", "32513") },
    { "wide integers", NPY("<u4", "(1,)", "4000000001"), NPY("<i2", "(1,)", "-3"), NPY("<i8", "()", "-12000000003") },
    { "complex", NPY(">c8", "(1, 2)", "1 2 0 1"), NPY("<c8", "(2, 1)", "3 4 0 1"), NPY("<c8", "(1, 1)", "-6 10") },
    { "complex by real", NPY("<c8", "(2,)", "1 2 0 1"), NPY("<f8", "(2,)", "3 4"), NPY("<c16", "()", "3 10") },
    { "matrix by vector", A("<f4"), NPY("<f4", "(3,)", "1 1 1"), NPY("<f4", "(2,)", "6 15") },
    { "vector by matrix", NPY("<f4", "(3,)", "1 2 3"), B("<f4"), NPY("<f4", "(2,)", "4 5") },
    { "empty k", NPY("<f4", "(2, 0)", ""), NPY("<f4", "(0, 2)", ""), NPY("<f4", "(2, 2)", "0 0 0 0") },
    { "empty m", NPY("<f4", "(0, 3)", ""), B("<f4"), NPY("<f4", "(0, 2)", "") },
    { "empty batch", NPY("<f4", "(0, 2, 3)", ""), B("<f4"), NPY("<f4", "(0, 2, 2)", "") },
    { "batch by matrix", NPY("<f4", "(2, 1, 3)", "1 2 3 4 5 6"), B("<f4"), NPY("<f4", "(2, 1, 2)", "4 5 10 11") },
    { "vector by Fortran batch", NPY("<f4", "(2,)", "1 10"),
      NPY("<f4", "(2, 2, 2)", "1 2 3 4 5 6 7 8", .fortran = true), NPY("<f4", "(2, 2)", "31 75 42 86") },
    { "four broadcast axes", NPY("<f4", "(2, 1, 2, 1, 1, 1)", "1 2 3 4"),
      NPY("<f4", "(2, 1, 2, 1, 1)", "1 10 100 1000"),
      NPY("<f4", "(2, 2, 2, 2, 1, 1)", "1 10 2 20 100 1000 200 2000 3 30 4 40 300 3000 400 4000") },
};

static void assert_product(int row, const char *device)
{
    size_t size, expected_size;
    const test_output output = test_gemmux("run", write_npy("a.npy", products[row].a),
                                           write_npy("b.npy", products[row].b), "-o", "d.npy", "--device", device);
    ck_assert_msg(output.status == 0, "%s: %s", products[row].name, output.err);
    const char *expected = test_read_file(write_npy("expected.npy", products[row].d), &expected_size);
    const char *got = test_read_file(test_temp_path("d.npy"), &size);
    ck_assert_msg(size == expected_size && memcmp(got, expected, size) == 0, "%s: %s", products[row].name, output.out);
}

START_TEST(product_is_numpys)
{
    assert_product(_i, "cpu");
}
END_TEST

START_TEST(product_is_numpys_on_the_gpu)
{
    for (int row = 0; row < TEST_COUNT(products); row++)
        assert_product(row, "cuda");
}
END_TEST

/* A is 1 2 and B is 3 0.5, with the bytes and the dtype that numpy.save gives them. */
typedef struct spelled {
    const char *descr, *bytes;
    size_t size;
} spelled;

#define SPELLED(descr, bytes)                                                                                          \
    {                                                                                                                  \
        descr, bytes, sizeof(bytes) - 1                                                                                \
    }
#define BF16_A(descr) SPELLED(descr, "\x80\x3F\x00\x40")
#define BF16_B(descr) SPELLED(descr, "\x40\x40\x00\x3F")
#define E4M3_A SPELLED("<V1", "\x38\x40")
#define F64_B SPELLED("float64", "\0\0\0\0\0\0\x08\x40\0\0\0\0\0\0\xE0\x3F")

static const struct {
    spelled a, b;
    const char *options[2];
    const char *result; /* its dtype, or else the error */
} spellings[] = {
    { BF16_A("<V2"), BF16_B("|V2"), { "--in=bf16" }, "<f4" },
    { BF16_A("bfloat16"), BF16_B("bfloat16"), { NULL }, "<f4" },
    { E4M3_A, SPELLED("<V1", "\x44\x30"), { "--in=float8_e4m3fn" }, "<f4" },
    { E4M3_A, SPELLED("<f1", "\x42\x38"), { "--in=e4m3" }, "<f4" },
    { E4M3_A, BF16_B("<V2"), { "--in=e4m3", "--in-b=bf16" }, "<f4" },
    { SPELLED("int8", "\1\2"), BF16_B("<V2"), { "--in=bf16" }, "<f4" },
    { BF16_A("<V2"), F64_B, { "--in=bf16" }, "<f8" },
    { BF16_A("<V2"), F64_B, { NULL }, "a.npy: its dtype is '<V2', raw bytes as ml_dtypes saves them; name their type" },
    { E4M3_A, F64_B, { "--in=i8" }, "a.npy: its dtype is '<V1', which can be e4m3 or e5m2, but not i8" },
    { E4M3_A, BF16_B("<V2"), { "--in=e4m3" }, "b.npy: its dtype is '<V2', which can be bf16, but not e4m3" },
    { F64_B, F64_B, { "--in=bf16" }, "--in is bf16, but a.npy holds float64" },
    { E4M3_A, F64_B, { "--in=e4m3", "--in-b=bf16" }, "--in-b is bf16, but b.npy holds float64" },
};

static const char *write_spelled(const char *name, spelled array)
{
    FILE *file = fopen(write_npy(name, (npy_file)NPY(array.descr, "(2,)", "")), "ab");
    fwrite(array.bytes, 1, array.size, file);
    fclose(file);
    return name;
}

START_TEST(narrow_types_and_named_dtypes_are_read)
{
    size_t size, expected_size;
    const test_output output =
        test_gemmux("run", write_spelled("a.npy", spellings[_i].a), write_spelled("b.npy", spellings[_i].b), "-o",
                    "d.npy", "--device=cpu", spellings[_i].options[0], spellings[_i].options[1]);
    ck_assert_msg(output.status == (*spellings[_i].result != '<'), "status %d: %s", output.status, output.err);
    if (output.status != 0) {
        test_assert_contains("error", output.err, spellings[_i].result);
        return;
    }
    const char *expected =
        test_read_file(write_npy("expected.npy", (npy_file)NPY(spellings[_i].result, "()", "4")), &expected_size);
    const char *got = test_read_file(test_temp_path("d.npy"), &size);
    ck_assert_msg(size == expected_size && memcmp(got, expected, size) == 0, "%s", output.out);
}
END_TEST

static void write_operands(void)
{
    write_npy("a.npy", (npy_file)A("<f4"));
    write_npy("b.npy", (npy_file)B("<f4"));
    test_write_file("d.npy", "earlier");
}

static void assert_refused(test_output output, const char *message)
{
    glob_t leftovers;
    ck_assert_msg(output.status == 1, "%s: status %d", message, output.status);
    test_assert_contains(message, output.err, message);
    ck_assert_str_eq(test_read_file(test_temp_path("d.npy"), NULL), "earlier");
    ck_assert_int_eq(glob(test_temp_path(".gemmux-*"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

static const struct {
    npy_file a;
    const char *message;
} bad_operands[] = {
    { NPY("<f4", "()", "1"), "cannot multiply a.npy () by b.npy (3, 2): a 0-D array" },
    { B("<f4"), "cannot multiply a.npy (3, 2) by b.npy (3, 2): A has 2 columns, but B has 3 rows" },
    { NPY("<f4", "(2, 3)", "1 2 3 4 5"), "a.npy: it is cut off: its shape needs 24 bytes of data, but there are 20" },
    { NPY("<f4", "(100000000000000, 3)", "1"), "a.npy: it is cut off" },
    { NPY("<f4", "(4294967296, 4294967296)", ""), "a.npy: its shape is too large" },
    { NPY("<f4", "(99999999999999999999999, 0)", ""), "a.npy: its shape is too large" },
    { NPY("<f4", "(-2, 3)", ""), "a.npy: its header is damaged, at \"-2, 3), }\"" },
    { NPY("<f4", "(2 3)", ""), "a.npy: its header is damaged" },
    { NPY("<f4", "(0, 3), 'shape': (0, 3)", ""), "repeated key, 'shape'" },
    { NPY("<U3", "(2, 3)", ""), "a.npy: its dtype is '<U3'" },
    { NPY("|O", "(2, 3)", ""), "a.npy: its dtype is '|O'" },
    { NPY("<f16", "(2, 3)", ""), "a.npy: its dtype is '<f16'" },
    { NPY("<f4", "(2, 3)", "", .version = 4), "a.npy: it is of .npy version 4.0" },
    { NPY("<f4", "(2, 3)", "", .version = 2, .padding = 1 << 20), "more than the limit" },
};

START_TEST(bad_operand_is_named_and_the_output_stays)
{
    write_npy("a.npy", bad_operands[_i].a);
    assert_refused(test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy"), bad_operands[_i].message);
}
END_TEST

START_TEST(impossible_pair_is_refused)
{
    write_npy("two.npy", (npy_file)NPY("<f4", "(2, 1, 1)", "1 2"));
    write_npy("three.npy", (npy_file)NPY("<f4", "(3, 1, 1)", "1 2 3"));
    assert_refused(test_gemmux("run", "two.npy", "three.npy", "-o", "d.npy"), "batches of 2 and 3 do not broadcast");
    write_npy("big.npy", (npy_file)NPY("<i8", "(1,)", "100000001"));
    assert_refused(test_gemmux("run", "big.npy", "big.npy", "-o", "d.npy"), "may pass 2^53");
}
END_TEST

START_TEST(other_file_is_refused)
{
    assert_refused(test_gemmux("run", "a.npy", "absent.npy", "-o", "d.npy"), "absent.npy: No such file");
    assert_refused(test_gemmux("run", ".", "b.npy", "-o", "d.npy"), ".: Is a directory");
    assert_refused(test_gemmux("run", test_write_file("x", "1,2\n3,4\n"), "b.npy", "-o", "d.npy"), "not a .npy file");
    assert_refused(test_gemmux("run", test_write_file("x", "PK\3\4..."), "b.npy", "-o", "d.npy"), "such as .npz");
    const char *as_text = test_write_bytes("x", "\x93NUMPY\1\0\3\0{}\r\n", 14);
    assert_refused(test_gemmux("run", as_text, "b.npy", "-o", "d.npy"), "its line ends were changed");
}
END_TEST

START_TEST(every_cut_is_noticed)
{
    size_t size;
    const char *whole = test_read_file(test_temp_path("a.npy"), &size);
    for (size_t cut = 0; cut <= size; cut++) {
        cli_array array;
        ck_assert_msg(cli_npy_load(test_write_bytes("cut.npy", whole, cut), &array) == (cut == size), "at %zu", cut);
        free(array.data);
    }
}
END_TEST

START_TEST(config_and_kernel_steer_the_choice)
{
    test_write_file("rules.json", "{ \"rules\": [ { \"name\": \"mine\", \"use\": \"cpu/*\" } ] }");
    test_write_file("bad.json", "{ \"rules\": [ { \"us\": \"cpu/*\" } ] }");
    assert_refused(test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy", "--config", "bad.json"), "bad.json:1:");
    assert_refused(test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy", "--kernel", "none/*"), "no kernel matches");
    const char *out = test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy", "--config=rules.json", "--device=cpu").out;
    test_assert_contains("config", out, "under the rule \"mine\"");
    out = test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy", "--kernel", "cpu/*").out;
    test_assert_contains("kernel", out, "d.npy: float32 (2, 2), by cpu/");
}
END_TEST

START_TEST(failed_write_leaves_the_earlier_file)
{
    assert_refused(test_gemmux("run", "a.npy", "b.npy", "-o", "absent/d.npy"), "cannot write absent/d.npy: No such");
    assert_refused(test_gemmux("run", "a.npy", "b.npy", "-o", "."), "cannot write .: Is a directory");
}
END_TEST

START_TEST(replaced_file_keeps_its_links_and_permissions)
{
    struct stat target, link;
    ck_assert(chmod(test_temp_path("d.npy"), 0640) == 0 && symlink("d.npy", test_temp_path("link.npy")) == 0);
    ck_assert_int_eq(test_gemmux("run", "a.npy", "b.npy", "-o", "link.npy").status, 0);
    ck_assert(stat(test_temp_path("d.npy"), &target) == 0 && lstat(test_temp_path("link.npy"), &link) == 0);
    ck_assert(S_ISLNK(link.st_mode) && (target.st_mode & 0777) == 0640 && target.st_size == 128 + 16);
}
END_TEST

START_TEST(pipes_serve_as_files)
{
    const test_output output = test_run("sh", "-c", "cat a.npy | \"$0\" run /dev/stdin b.npy -o /dev/stdout | cmp - $1",
                                        test_build_path("bin/gemmux"), write_npy("expected.npy", (npy_file)D("<f4")));
    ck_assert_msg(output.status == 0, "%s%s", output.out, output.err);
}
END_TEST

/* The first row of the product of `rows` rows, whose sums round differently in each order. */
static const char *first_row(int rows, const char *option)
{
    enum { COLUMNS = 2, K = 600 };
    static char values[2 * K * 8];
    size_t size = 0;
    for (int i = 0, used = 0; i < 2 * K; i++)
        used += sprintf(values + used, " 0.%d", i * 7919 % 1000);
    write_npy("a.npy", (npy_file)NPY("<f4", rows == 1 ? "(1, 600)" : "(2, 600)", values));
    write_npy("b.npy", (npy_file)NPY("<f4", "(600, 2)", values));
    const test_output output = test_gemmux("run", "a.npy", "b.npy", "-o", "d.npy", "--device", "cpu", option);
    ck_assert_msg(output.status == 0, "%s", output.err);
    const char *file = test_read_file(test_temp_path("d.npy"), &size);
    return file + size - (size_t)rows * COLUMNS * sizeof(float);
}

START_TEST(lone_row_keeps_its_bits_only_if_asked)
{
    ck_assert_mem_eq(first_row(1, "--batch-invariant"), first_row(2, "--batch-invariant"), 2 * sizeof(float));
    ck_assert_mem_ne(first_row(1, "--math=split"), first_row(2, "--math=split"), 2 * sizeof(float));
}
END_TEST

Suite *run_suite(void)
{
    Suite *suite = suite_create("run");
    TCase *tcase = test_case(suite, "products");
    test_add_table(tcase, product_is_numpys, products);
    test_add_table(tcase, narrow_types_and_named_dtypes_are_read, spellings);
    test_add_gpu(tcase, product_is_numpys_on_the_gpu);

    tcase = test_case(suite, "files");
    tcase_add_checked_fixture(tcase, write_operands, NULL);
    test_add_table(tcase, bad_operand_is_named_and_the_output_stays, bad_operands);
    tcase_add_test(tcase, impossible_pair_is_refused);
    tcase_add_test(tcase, other_file_is_refused);
    tcase_add_test(tcase, every_cut_is_noticed);
    tcase_add_test(tcase, config_and_kernel_steer_the_choice);
    tcase_add_test(tcase, failed_write_leaves_the_earlier_file);
    tcase_add_test(tcase, replaced_file_keeps_its_links_and_permissions);
    tcase_add_test(tcase, pipes_serve_as_files);
    tcase_add_test(tcase, lone_row_keeps_its_bits_only_if_asked);
    return suite;
}
