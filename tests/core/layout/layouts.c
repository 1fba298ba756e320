#include "tests/core/layout/layouts.h"

gemmux_tuple test_tuple(const char *text)
{
    gemmux_tuple tuple;
    test_expect_ok(gemmux_tuple_parse(text, &tuple));
    return tuple;
}

gemmux_layout test_layout(const char *text)
{
    gemmux_layout layout;
    test_expect_ok(gemmux_layout_parse(text, &layout));
    return layout;
}

const char *test_tuple_text(const gemmux_tuple *tuple)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    return test_format("%s", gemmux_tuple_format(tuple, text, sizeof text));
}

const char *test_layout_text(const gemmux_layout *layout)
{
    char text[GEMMUX_LAYOUT_TEXT_SIZE];
    return test_format("%s", gemmux_layout_format(layout, text, sizeof text));
}

int64_t test_layout_size(const gemmux_layout *layout)
{
    int64_t size = 0;
    test_expect_ok(gemmux_layout_size(layout, &size));
    return size;
}

int64_t test_layout_at(const gemmux_layout *layout, int64_t index)
{
    int64_t offset = 0;
    test_expect_ok(gemmux_layout_at(layout, index, &offset));
    return offset;
}

int64_t test_pick(uint64_t *state, int64_t limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(*state >> 33) % limit;
}

void test_shuffle(uint64_t *state, int count, int *order)
{
    for (int place = 0; place < count; place++) {
        const int64_t other = test_pick(state, place + 1);
        order[place] = place;
        order[place] = order[other];
        order[other] = place;
    }
}

static gemmux_tuple random_mode(uint64_t *state, int levels, int64_t *room)
{
    static const int64_t extents[] = { 1, 2, 2, 3, 4, 4, 5, 6, 8 };
    if (levels == 0 || test_pick(state, 4) >= levels) {
        const int64_t wanted = extents[test_pick(state, TEST_COUNT(extents))], extent = wanted <= *room ? wanted : 1;
        *room /= extent;
        return gemmux_tuple_integer(extent);
    }
    gemmux_tuple tuple = { 0 };
    for (int64_t modes = 1 + test_pick(state, 3); modes > 0; modes--) {
        const gemmux_tuple mode = random_mode(state, levels - 1, room);
        test_expect_ok(gemmux_tuple_append(&tuple, &mode));
    }
    return tuple;
}

gemmux_tuple test_random_shape(uint64_t *state)
{
    int64_t room = 256;
    return random_mode(state, 3, &room);
}

gemmux_layout test_random_regular_layout(uint64_t *state, const gemmux_tuple *shape, bool padded)
{
    gemmux_layout layout = { .shape = *shape };
    int order[GEMMUX_MAX_LEAVES];
    test_shuffle(state, shape->leaves, order);
    int64_t stride = 1;
    for (int place = 0; place < shape->leaves; place++) {
        const int64_t extent = shape->value[order[place]];
        if (padded && extent > 1 && test_pick(state, 3) == 0)
            stride *= 2 + test_pick(state, 2);
        layout.stride[order[place]] = stride;
        stride *= extent;
    }
    return layout;
}

gemmux_layout test_random_layout(uint64_t *state)
{
    const gemmux_tuple shape = test_random_shape(state);
    gemmux_layout layout = test_random_regular_layout(state, &shape, test_pick(state, 2));
    const bool irregular = test_pick(state, 2);
    for (int leaf = 0; leaf < shape.leaves && irregular; leaf++)
        if (test_pick(state, 2))
            layout.stride[leaf] = test_pick(state, 13) - 4;
    return layout;
}
