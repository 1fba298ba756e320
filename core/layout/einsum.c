/* Turns the tensors of a contraction into the matrices of a product, by their index labels. */
#include "core/layout/internal.h"

#include <gemmux/view.h>
#include <string.h>

#define LABELS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { A, B, D, TERMS };
enum { IN_A = 1 << A, IN_B = 1 << B, IN_D = 1 << D };

static const char *const term_names[] = { "a", "b", "d" };

typedef struct term {
    const gemmux_view *view;
    char labels[GEMMUX_MAX_LEAVES + 1]; /* one for each mode */
} term;

typedef struct contraction {
    term terms[TERMS];
    int64_t size['z' + 1];
    int runs_in['z' + 1]; /* the terms that have the label, and do not broadcast it */
} contraction;

static gemmux_status read_subscripts(const char *subscripts, term *terms)
{
    static const char *const endings[] = { ",", "->", "" };
    const char *at = subscripts;
    for (int t = 0; t < TERMS; t++) {
        for (int count = 0; *at && strchr(LABELS " ", *at) && count < GEMMUX_MAX_LEAVES; at++)
            if (*at != ' ')
                terms[t].labels[count++] = *at;
        if (t == D ? *at != '\0' : strncmp(at, endings[t], strlen(endings[t])) != 0)
            return REFUSE("subscripts is \"%.200s\", but must be letters in the form \"ik,kj->ij\"", subscripts);
        at += strlen(endings[t]);
    }
    return GEMMUX_OK;
}

static gemmux_status check_rank(const term *checked, const char *name)
{
    const gemmux_tuple *shape = &checked->view->layout.shape;
    const bool is_scalar = is_integer(shape) && shape->value[0] == 1;
    const int count = (int)strlen(checked->labels);
    if (count != gemmux_tuple_rank(shape) && !(count == 0 && is_scalar))
        return REFUSE("%s has the shape %s, but the %d labels \"%s\"", name, TUPLE_TEXT(shape), count, checked->labels);
    return GEMMUX_OK;
}

/* The mode with this label: the diagonal if there are several, and 1:0 if there is none. */
static gemmux_status find_mode(const contraction *state, int t, char label, gemmux_layout *mode)
{
    const term *owner = &state->terms[t];
    const char *at = strchr(owner->labels, label);
    *mode = at ? gemmux_layout_extract(&owner->view->layout, (int)(at - owner->labels)) : gemmux_layout_leaf(1, 0);
    while (at && (at = strchr(at + 1, label))) {
        const gemmux_layout twin = gemmux_layout_extract(&owner->view->layout, (int)(at - owner->labels));
        if (t == D)
            return REFUSE("d has the label %c twice", label);
        if (memcmp(&twin.shape, &mode->shape, sizeof twin.shape) != 0)
            return REFUSE("the label %c has the shapes %s and %s in %s", label, TUPLE_TEXT(&mode->shape),
                          TUPLE_TEXT(&twin.shape), term_names[t]);
        for (int leaf = 0; leaf < twin.shape.leaves; leaf++)
            TRY(checked_add(mode->stride[leaf], twin.stride[leaf], &mode->stride[leaf]));
    }
    return GEMMUX_OK;
}

static gemmux_status measure_label(contraction *state, char label)
{
    int64_t sizes[TERMS];
    for (int t = 0; t < TERMS; t++) {
        gemmux_layout mode;
        TRY(find_mode(state, t, label, &mode));
        TRY(gemmux_layout_size(&mode, &sizes[t]));
    }
    const int64_t size = sizes[A] == 1 ? sizes[B] : sizes[A];
    int runs_in = 0;
    for (int t = 0; t < TERMS; t++)
        runs_in |= (strchr(state->terms[t].labels, label) && sizes[t] == size) << t;
    if (!(runs_in & (IN_A | IN_B)))
        return REFUSE("d has the label %c, which neither a nor b has", label);
    if (sizes[B] != size && sizes[B] != 1)
        return REFUSE("the label %c has size %" PRId64 " in a, but %" PRId64 " in b", label, size, sizes[B]);
    if (sizes[D] != size && strchr(state->terms[D].labels, label))
        return REFUSE("the label %c has size %" PRId64 " in %s, but %" PRId64 " in d", label, size,
                      runs_in & IN_A ? "a" : "b", sizes[D]);
    state->size[(int)label] = size;
    state->runs_in[(int)label] = runs_in;
    return GEMMUX_OK;
}

/* Appends the labels' modes, last label first, so that they count as the indices of a C array do. */
static gemmux_status append_labels(const contraction *state, int t, const char *labels, gemmux_layout *layout)
{
    for (size_t i = strlen(labels); i-- > 0;) {
        const int label = (unsigned char)labels[i];
        gemmux_layout mode = gemmux_layout_leaf(state->size[label], 0);
        if (state->runs_in[label] & 1 << t)
            TRY(find_mode(state, t, labels[i], &mode));
        TRY(gemmux_layout_append(layout, &mode));
    }
    return GEMMUX_OK;
}

static gemmux_status arrange_term(const contraction *state, int t, const char *rows, const char *columns,
                                  const char *batch, gemmux_view *arranged)
{
    const char *const axes[] = { rows, columns };
    *arranged = *state->terms[t].view;
    arranged->layout = (gemmux_layout){ 0 };
    for (int axis = 0; axis < 2; axis++) {
        gemmux_layout group = *axes[axis] ? (gemmux_layout){ 0 } : gemmux_layout_leaf(1, 0);
        TRY(append_labels(state, t, axes[axis], &group));
        TRY(gemmux_layout_append(&arranged->layout, &group));
    }
    TRY(append_labels(state, t, batch, &arranged->layout));
    copy_swizzle(&arranged->layout, &state->terms[t].view->layout);
    return gemmux_view_check(arranged);
}

gemmux_status gemmux_einsum_arrange(const char *subscripts, gemmux_view *a, gemmux_view *b, gemmux_view *d)
{
    contraction state = { .terms = { { a, "" }, { b, "" }, { d, "" } } };
    TRY(require(subscripts, "subscripts"));
    TRY(read_subscripts(subscripts, state.terms));
    for (int t = 0; t < TERMS; t++) {
        const gemmux_status status = gemmux_view_check(state.terms[t].view);
        if (status != GEMMUX_OK)
            return gemmux_fail(status, "%s: %s", term_names[t], gemmux_last_error());
        TRY(check_rank(&state.terms[t], term_names[t]));
    }
    if (a == b || a == d || b == d)
        return REFUSE("a, b and d are each rearranged, so they must be three views");

    /* D gives the order of the labels that it has. A label that only one input has is summed against a broadcast. */
    char m[sizeof LABELS] = "", n[sizeof LABELS] = "", k[sizeof LABELS] = "", batch[sizeof LABELS] = "";
    const int order[] = { D, A, B };
    for (int i = 0; i < TERMS; i++) {
        for (const char *label = state.terms[order[i]].labels; *label; label++) {
            if (state.runs_in[(int)*label])
                continue;
            TRY(measure_label(&state, *label));
            const int runs_in = state.runs_in[(int)*label];
            strncat(!(runs_in & IN_D) ? k : !(runs_in & IN_B) ? m : !(runs_in & IN_A) ? n : batch, label, 1);
        }
    }

    gemmux_view arranged[TERMS];
    TRY(arrange_term(&state, A, m, k, batch, &arranged[A]));
    TRY(arrange_term(&state, B, k, n, batch, &arranged[B]));
    TRY(arrange_term(&state, D, m, n, batch, &arranged[D]));
    *a = arranged[A];
    *b = arranged[B];
    *d = arranged[D];
    return GEMMUX_OK;
}
