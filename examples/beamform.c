/* Beamforming on planar complex data: beams = conj(weights) x samples.
 *
 * A line of antennas, half a wavelength apart, hears one tone from one direction. The beam that points there adds the
 * antennas in phase, and every other beam cancels them. */
#include <gemmux/gemmux.h>

#include <math.h>
#include <stdio.h>

enum { ANTENNAS = 32, BEAMS = 16, TIMES = 100, SOURCE_BEAM = 5 };

static float weights_real[BEAMS][ANTENNAS], weights_imag[BEAMS][ANTENNAS];
static float samples_real[ANTENNAS][TIMES], samples_imag[ANTENNAS][TIMES];
static float beams_real[BEAMS][TIMES], beams_imag[BEAMS][TIMES];

/* The phase, at an antenna, of a wave from the direction of a beam. */
static double arrival_phase(int beam, int antenna)
{
    return 2 * acos(-1) * beam * antenna / BEAMS;
}

static double tone_phase(int time)
{
    return 0.1 * time;
}

static gemmux_status planar_matrix(const void *real, const void *imag, int64_t rows, int64_t columns, gemmux_view *view)
{
    const gemmux_status status = gemmux_view_strided(real, GEMMUX_F32, 2, (int64_t[]){ rows, columns }, NULL, view);
    return status == GEMMUX_OK ? gemmux_view_planar(view, imag, view) : status;
}

static int form_beams(void)
{
    gemmux_view weights, samples, beams;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.alpha.real = 1.0 / ANTENNAS;
    return planar_matrix(weights_real, weights_imag, BEAMS, ANTENNAS, &weights) == GEMMUX_OK &&
           planar_matrix(samples_real, samples_imag, ANTENNAS, TIMES, &samples) == GEMMUX_OK &&
           planar_matrix(beams_real, beams_imag, BEAMS, TIMES, &beams) == GEMMUX_OK &&
           gemmux_view_conjugate(&weights, &weights) == GEMMUX_OK &&
           gemmux_matmul(NULL, &weights, &samples, &beams, &options, NULL) == GEMMUX_OK;
}

int main(void)
{
    for (int antenna = 0; antenna < ANTENNAS; antenna++) {
        for (int beam = 0; beam < BEAMS; beam++) {
            weights_real[beam][antenna] = (float)cos(arrival_phase(beam, antenna));
            weights_imag[beam][antenna] = (float)sin(arrival_phase(beam, antenna));
        }
        for (int time = 0; time < TIMES; time++) {
            samples_real[antenna][time] = (float)cos(arrival_phase(SOURCE_BEAM, antenna) + tone_phase(time));
            samples_imag[antenna][time] = (float)sin(arrival_phase(SOURCE_BEAM, antenna) + tone_phase(time));
        }
    }
    if (!form_beams()) {
        fprintf(stderr, "beamform: %s\n", gemmux_last_error());
        return 1;
    }
    for (int beam = 0; beam < BEAMS; beam++) {
        const double gain = beam == SOURCE_BEAM;
        for (int time = 0; time < TIMES; time++) {
            const double error = hypot(beams_real[beam][time] - gain * cos(tone_phase(time)),
                                       beams_imag[beam][time] - gain * sin(tone_phase(time)));
            if (!(error < 1e-5)) {
                fprintf(stderr, "beamform: beam %d is off by %g at time %d\n", beam, error, time);
                return 1;
            }
        }
    }
    printf("beam %d carries the tone, and the other %d are silent\n", SOURCE_BEAM, BEAMS - 1);
    return 0;
}
