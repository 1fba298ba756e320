#include "cli/numpy/npy.h"

#include "core/text/text.h"

#include <errno.h>
#include <stdlib.h>

enum { MAGIC_SIZE = 6, MAX_HEADER_SIZE = 1 << 20, HEADER_ALIGN = 64, WORD_SIZE = 32 };
static const char magic[] = "\x93NUMPY";
static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

/* ---- The header, such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */

static void skip_spaces(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, const char *token)
{
    skip_spaces(at);
    if (!gemmux_starts_with(*at, token))
        return false;
    *at += strlen(token);
    return true;
}

static bool refuse_header(const char *at)
{
    char excerpt[WORD_SIZE];
    snprintf(excerpt, sizeof excerpt, "%.*s", (int)strcspn(at, "\n"), at);
    gemmux_make_printable(excerpt);
    return bench_fail("its header is damaged, at \"%s\"", gemmux_trim(excerpt));
}

static bool take_string(const char **at, char word[WORD_SIZE])
{
    if (!take(at, "'") && !take(at, "\""))
        return refuse_header(*at);
    size_t length = 0;
    while ((*at)[length] != (*at)[-1] && (*at)[length] >= ' ' && (*at)[length] <= '~')
        length++;
    if ((*at)[length] != (*at)[-1] || length >= WORD_SIZE)
        return refuse_header(*at);
    snprintf(word, WORD_SIZE, "%.*s", (int)length, *at);
    *at += length + 1;
    return true;
}

/* A file does not say what its raw elements are, so the caller's word for them is all there is. */
static bool settle_raw_dtype(const char *word, gemmux_type raw, cli_dtype *dtype)
{
    const cli_dtype given = cli_dtype_of(raw);
    if (raw == GEMMUX_NO_TYPE)
        return bench_fail("its dtype is '%s', raw bytes as ml_dtypes saves them; name their type, as in --in %s", word,
                          dtype->size == 2 ? "bf16" : "e4m3");
    if (given.size != dtype->size || !cli_dtype_is_narrow(given))
        return bench_fail("its dtype is '%s', which can be %s, but not %s", word,
                          dtype->size == 2 ? "bf16" : "e4m3 or e5m2", gemmux_type_name(raw));
    *dtype = given;
    return true;
}

static bool take_dtype(const char **at, gemmux_type raw, cli_dtype *dtype, bool *swapped)
{
    char word[WORD_SIZE] = "", *end = NULL;
    if (take(at, "["))
        return bench_fail("it holds records, not numbers");
    if (!take_string(at, word))
        return false;
    const char *code = word + (word[0] && strchr("<>|=", word[0]));
    const long size = *code ? strtol(code + 1, &end, 10) : 0;
    *dtype = size > 0 && size <= 16 && *end == '\0' ? (cli_dtype){ *code, (int)size } : cli_dtype_named(code);
    *swapped = (word[0] == '<' || word[0] == '>') && word[0] != native_order;
    if (dtype->kind == 'V' && dtype->size <= 2)
        return settle_raw_dtype(word, raw, dtype);
    if (!cli_dtype_name(*dtype))
        return bench_fail("its dtype is '%s', but must be bool, an integer, FP8, bfloat16, float16 to float64, "
                          "complex64 or complex128; convert it with .astype()",
                          word);
    return true;
}

static bool take_shape(const char **at, cli_array *array)
{
    if (!take(at, "("))
        return refuse_header(*at);
    for (bool may_go_on = true; !take(at, ")"); may_go_on = take(at, ",")) {
        char *end;
        if (!may_go_on || **at < '0' || **at > '9')
            return refuse_header(*at);
        if (array->rank == CLI_MAX_RANK)
            return bench_fail("it has more than %d dimensions", CLI_MAX_RANK);
        array->shape[array->rank++] = strtoll(*at, &end, 10);
        *at = end + (*end == 'L'); /* as Python 2 wrote them */
    }
    return true;
}

static bool take_order(const char **at, cli_array *array)
{
    array->fortran_order = take(at, "True");
    return array->fortran_order || take(at, "False") || refuse_header(*at);
}

static bool parse_header(const char *at, gemmux_type raw, cli_array *array, bool *swapped)
{
    bool has_dtype = false, has_order = false, has_shape = false;
    if (!take(&at, "{"))
        return refuse_header(at);
    for (bool may_go_on = true; !take(&at, "}"); may_go_on = take(&at, ",")) {
        char key[WORD_SIZE];
        bool taken;
        if (!may_go_on || !take_string(&at, key) || !take(&at, ":"))
            return refuse_header(at);
        if (!has_dtype && strcmp(key, "descr") == 0)
            taken = has_dtype = take_dtype(&at, raw, &array->dtype, swapped);
        else if (!has_order && strcmp(key, "fortran_order") == 0)
            taken = has_order = take_order(&at, array);
        else if (!has_shape && strcmp(key, "shape") == 0)
            taken = has_shape = take_shape(&at, array);
        else
            taken = bench_fail("its header has an unknown or repeated key, '%s'", key);
        if (!taken)
            return false;
    }
    skip_spaces(&at);
    if (*at)
        return refuse_header(at);
    if (!has_dtype || !has_order || !has_shape)
        return bench_fail("its header lacks '%s'", !has_dtype ? "descr" : !has_order ? "fortran_order" : "shape");
    return cli_array_fits(array) || bench_fail("its shape is too large for any memory");
}

/* ---- The file */

static bool read_header_part(FILE *file, void *bytes, size_t size)
{
    if (fread(bytes, 1, size, file) == size)
        return true;
    return bench_fail("%s", ferror(file) ? strerror(errno) : "it is cut off in its header");
}

static bool read_magic(FILE *file)
{
    char start[MAGIC_SIZE] = "";
    const size_t size = fread(start, 1, MAGIC_SIZE, file);
    if (ferror(file))
        return bench_fail("%s", strerror(errno));
    if (size == 0)
        return bench_fail("it is empty");
    if (memcmp(start, "PK", 2) == 0)
        return bench_fail("it is a zip archive such as .npz; unzip it, and name one of its .npy files");
    return memcmp(start, magic, size) == 0 || bench_fail("it is not a .npy file, as numpy.save writes them");
}

static bool read_header(FILE *file, gemmux_type raw, cli_array *array, bool *swapped)
{
    unsigned char version[2], length[4] = { 0 };
    if (!read_magic(file) || !read_header_part(file, version, sizeof version))
        return false;
    if (version[0] < 1 || version[0] > 3)
        return bench_fail("it is of .npy version %d.%d, and only 1 to 3 are known", version[0], version[1]);
    if (!read_header_part(file, length, version[0] == 1 ? 2 : 4))
        return false;
    const size_t size = length[0] | (size_t)length[1] << 8 | (size_t)length[2] << 16 | (size_t)length[3] << 24;
    if (size > MAX_HEADER_SIZE)
        return bench_fail("its header has %zu bytes, more than the limit of %d", size, MAX_HEADER_SIZE);

    char *header = bench_allocate(size + 1, 1);
    bool ok = header && read_header_part(file, header, size);
    if (ok && size > 0 && header[size - 1] == '\r')
        ok = bench_fail("its line ends were changed as if it were text, which has damaged its elements");
    ok = ok && parse_header(header, raw, array, swapped);
    free(header);
    return ok;
}

/* Memory grows with what arrives, not with what the header claims. */
static bool read_elements(FILE *file, cli_array *array)
{
    const size_t size = cli_array_bytes(array);
    size_t have = 0;
    for (size_t room = (size_t)1 << 20; have < size; room *= 2) {
        room = room < size ? room : size;
        char *grown = realloc(array->data, room);
        if (!grown)
            return bench_fail("there is no memory for its %zu bytes", size);
        array->data = grown;
        have += fread(grown + have, 1, room - have, file);
        if (ferror(file))
            return bench_fail("%s", strerror(errno));
        if (have < room)
            return bench_fail("it is cut off: its shape needs %zu bytes of data, but there are %zu", size, have);
    }
    return true;
}

static void swap_bytes(cli_array *array)
{
    const size_t part = (size_t)(array->dtype.kind == 'c' ? array->dtype.size / 2 : array->dtype.size);
    const size_t size = cli_array_bytes(array);
    char *bytes = array->data;
    for (size_t start = 0; start < size; start += part) {
        for (size_t low = start, high = start + part - 1; low < high; low++, high--) {
            const char kept = bytes[low];
            bytes[low] = bytes[high];
            bytes[high] = kept;
        }
    }
}

bool cli_npy_load_as(const char *path, gemmux_type raw, cli_array *array)
{
    bool swapped = false;
    *array = (cli_array){ 0 };
    FILE *file = fopen(path, "rb");
    if (!file)
        return bench_fail("%s: %s", path, strerror(errno));
    const bool ok = read_header(file, raw, array, &swapped) && read_elements(file, array);
    fclose(file);
    if (ok && swapped)
        swap_bytes(array);
    return ok || bench_fail("%s: %s", path, bench_error());
}

void cli_npy_write(FILE *file, const cli_array *array)
{
    enum { PREAMBLE_SIZE = MAGIC_SIZE + 4 };
    char descr[WORD_SIZE], shape[CLI_SHAPE_TEXT_SIZE], header[CLI_SHAPE_TEXT_SIZE + 128];
    if (cli_dtype_is_narrow(array->dtype)) /* only its name tells it from raw bytes */
        snprintf(descr, sizeof descr, "%s", cli_dtype_name(array->dtype));
    else
        snprintf(descr, sizeof descr, "%c%c%d", array->dtype.size == 1 ? '|' : native_order, array->dtype.kind,
                 array->dtype.size);
    const int length = snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", descr,
                                array->fortran_order ? "True" : "False", cli_array_shape_text(array, shape));
    const int padded = (PREAMBLE_SIZE + length + HEADER_ALIGN) / HEADER_ALIGN * HEADER_ALIGN - PREAMBLE_SIZE;
    fprintf(file, "%s%c%c%c%c%-*s\n", magic, 1, 0, padded & 0xFF, padded >> 8, padded - 1, header);
    if (cli_array_bytes(array) > 0)
        fwrite(array->data, 1, cli_array_bytes(array), file);
}
