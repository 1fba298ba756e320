/* The arithmetic of general.h, which includes this once for each precision, GEMMUX_REAL. */

/* (real, imag) += factor * (x, y). A real factor leaves the parts apart, so that an infinity in one spares the other.
 */
GEMMUX_INLINE void GEMMUX_IN_PRECISION(gemmux_add_multiple)(gemmux_scalar factor, GEMMUX_REAL x, GEMMUX_REAL y,
                                                            GEMMUX_REAL *real, GEMMUX_REAL *imag)
{
    *real += (GEMMUX_REAL)factor.real * x;
    *imag += (GEMMUX_REAL)factor.real * y;
    if (factor.imag != 0) {
        *real -= (GEMMUX_REAL)factor.imag * y;
        *imag += (GEMMUX_REAL)factor.imag * x;
    }
}

/* Adds alpha * scales * sum + beta * C + bias to (real, imag). */
GEMMUX_INLINE void GEMMUX_IN_PRECISION(gemmux_epilogue_add_terms)(const gemmux_epilogue *epilogue, int64_t row,
                                                                  int64_t column, GEMMUX_REAL sum_real,
                                                                  GEMMUX_REAL sum_imag, GEMMUX_REAL *real,
                                                                  GEMMUX_REAL *imag)
{
    const gemmux_problem *problem = epilogue->problem;
    const gemmux_matrix *c = &epilogue->c;

    if (epilogue->has_product) {
        GEMMUX_REAL scale = 1;
        if (epilogue->scale_a)
            scale *= ((const float *)epilogue->scale_a)[gemmux_vector_index(&problem->scale_a, row, column)];
        if (epilogue->scale_b)
            scale *= ((const float *)epilogue->scale_b)[gemmux_vector_index(&problem->scale_b, row, column)];
        GEMMUX_IN_PRECISION(gemmux_add_multiple)(epilogue->alpha, scale * sum_real, scale * sum_imag, real, imag);
    }
    if (epilogue->reads_c) {
        const int64_t index = gemmux_matrix_index(c, row, column);
        const GEMMUX_REAL x = GEMMUX_IN_PRECISION(gemmux_load)(c->part, c->real, index);
        const GEMMUX_REAL y = c->imag ? GEMMUX_IN_PRECISION(gemmux_load)(c->part, c->imag, index) : 0;
        GEMMUX_IN_PRECISION(gemmux_add_multiple)
        (epilogue->beta, x, gemmux_matrix_is_conjugate(c) ? -y : y, real, imag);
    }
    if (epilogue->bias) {
        const gemmux_type part = gemmux_type_real(problem->bias.type);
        const int interleaved = gemmux_type_is_interleaved(problem->bias.type);
        const int64_t index = gemmux_vector_index(&problem->bias, row, column) * (1 + interleaved);
        *real += GEMMUX_IN_PRECISION(gemmux_load)(part, epilogue->bias, index);
        if (interleaved)
            *imag += GEMMUX_IN_PRECISION(gemmux_load)(part, epilogue->bias, index + 1);
    }
}

/* Writes one element of D, given its sum of products. */
GEMMUX_INLINE void GEMMUX_IN_PRECISION(gemmux_epilogue_finish)(const gemmux_epilogue *epilogue, int64_t row,
                                                               int64_t column, GEMMUX_REAL sum_real,
                                                               GEMMUX_REAL sum_imag)
{
    const gemmux_matrix *d = &epilogue->d;
    GEMMUX_REAL real = 0, imag = 0;

    if (epilogue->keeps_d)
        return;
    GEMMUX_IN_PRECISION(gemmux_epilogue_add_terms)(epilogue, row, column, sum_real, sum_imag, &real, &imag);
    const int64_t index = gemmux_matrix_index(d, row, column);
    GEMMUX_IN_PRECISION(gemmux_store)(d->part, d->real, index, GEMMUX_ACTIVATE(epilogue->problem->activation, real));
    if (d->imag)
        GEMMUX_IN_PRECISION(gemmux_store)(d->part, d->imag, index, gemmux_matrix_is_conjugate(d) ? -imag : imag);
}

/* What a real product's activation gets. */
GEMMUX_INLINE GEMMUX_REAL GEMMUX_IN_PRECISION(gemmux_epilogue_linear)(const gemmux_epilogue *epilogue, int64_t row,
                                                                      int64_t column, GEMMUX_REAL sum)
{
    GEMMUX_REAL real = 0, imag = 0;
    GEMMUX_IN_PRECISION(gemmux_epilogue_add_terms)(epilogue, row, column, sum, 0, &real, &imag);
    return real;
}

/* The clamps keep NaN, as fmin would not. And g * sigmoid(slope * g) is silu(slope * g) / slope. */
GEMMUX_INLINE void GEMMUX_IN_PRECISION(gemmux_epilogue_finish_gated)(const gemmux_epilogue *up,
                                                                     const gemmux_epilogue *gate,
                                                                     const gemmux_args *args, int64_t row,
                                                                     int64_t column, GEMMUX_REAL up_sum,
                                                                     GEMMUX_REAL gate_sum)
{
    const gemmux_gate_constants constants = gemmux_gate_constants_of(args);
    const GEMMUX_REAL slope = (GEMMUX_REAL)constants.slope, limit = (GEMMUX_REAL)constants.limit;
    const GEMMUX_REAL g = GEMMUX_IN_PRECISION(gemmux_epilogue_linear)(gate, row, column, gate_sum);
    const GEMMUX_REAL u = GEMMUX_IN_PRECISION(gemmux_epilogue_linear)(up, row, column, up_sum);
    const GEMMUX_REAL activated = GEMMUX_ACTIVATE(up->problem->activation, slope * (g > limit ? limit : g)) / slope;
    const GEMMUX_REAL clamped = u > limit ? limit : u < -limit ? -limit : u;
    const GEMMUX_REAL value = activated * (clamped + (GEMMUX_REAL)constants.offset);

    GEMMUX_IN_PRECISION(gemmux_store)(up->d.part, up->d.real, gemmux_matrix_index(&up->d, row, column), value);
}

#undef GEMMUX_REAL
#undef GEMMUX_IN_PRECISION
#undef GEMMUX_ACTIVATE
