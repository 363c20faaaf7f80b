/* A 3-D Fourier transform over pencils. Each process transforms the lines that it holds whole, and
 * a global transpose then makes the next axis whole and contiguous.
 *
 *     mpicc pencil_fft.c $(pkg-config --cflags --libs restride-mpi) -lm -o pencil_fft
 *     mpirun -n 4 ./pencil_fft */
#include <complex.h>
#include <math.h>
#include <restride/mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define TAU 6.283185307179586

/* The axes' order goes (x, y, z) -> (z, x, y) -> (y, z, x). The last is never cut. */
enum { NX = 32, NY = 16, NZ = 64, STAGES = 3 };
static const int64_t shapes[STAGES][3] = {{NX, NY, NZ}, {NZ, NX, NY}, {NY, NZ, NX}};
static const int64_t wave[3] = {3, 5, 7};

/* A failed collective call fails on every process, so all of them leave here together. */
static void check(rst_status status) {
    if (status == RST_OK)
        return;
    fprintf(stderr, "%s\n", rst_mpi_last_error());
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

static rst_mpi_plan *plan_transpose(const int64_t *shape, const rst_mpi_layout *from,
                                    const rst_mpi_layout *to) {
    rst_graph *graph = rst_graph_new();
    rst_mpi_array input = {rst_input(graph, "u", RST_C128, 3, shape, NULL), from};
    rst_mpi_array output = {rst_parse(graph, "u.transpose(2, 0, 1)"), to};
    rst_mpi_plan *plan;
    check(rst_mpi_plan_create(MPI_COMM_WORLD, NULL, 1, &input, 1, &output, NULL, &plan));
    rst_graph_free(graph);
    return plan;
}

/* Stands in for FFTW or oneMKL. `n` is a power of two. */
static void fft(double complex *out, const double complex *in, int64_t n, int64_t step) {
    if (n == 1) {
        *out = *in;
        return;
    }
    fft(out, in, n / 2, 2 * step);
    fft(out + n / 2, in + step, n / 2, 2 * step);
    for (int64_t k = 0; k < n / 2; k++) {
        double complex odd = cexp(-I * TAU * (double)k / (double)n) * out[k + n / 2];
        out[k + n / 2] = out[k] - odd;
        out[k] += odd;
    }
}

/* This process's pencil. A process without one gets an empty box. */
static rst_mpi_box pencil_of(const rst_mpi_layout *layout) {
    rst_mpi_box box = {0};
    if (rst_mpi_layout_count(layout) > 0)
        rst_mpi_layout_box(layout, 0, &box);
    return box;
}

static void make_wave(double complex *u, rst_mpi_box box) {
    for (int64_t x = box.begin[0]; x < box.end[0]; x++)
        for (int64_t y = box.begin[1]; y < box.end[1]; y++)
            for (int64_t z = 0; z < NZ; z++)
                *u++ = cexp(I * TAU *
                            ((double)(wave[0] * x) / NX + (double)(wave[1] * y) / NY +
                             (double)(wave[2] * z) / NZ));
}

/* A plane wave transforms to a single peak. */
static int count_wrong(const double complex *u, rst_mpi_box box) {
    int wrong = 0;
    for (int64_t y = box.begin[0]; y < box.end[0]; y++)
        for (int64_t z = box.begin[1]; z < box.end[1]; z++)
            for (int64_t x = 0; x < NX; x++) {
                int is_peak = x == wave[0] && y == wave[1] && z == wave[2];
                wrong += !(cabs(*u++ - is_peak * NX * NY * NZ) < 1e-6);
            }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return wrong;
}

int main(int argc, char **argv) {
    int provided, process;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &process);

    /* The first two axes are cut in turn by the grid's rows and columns, so that each transpose
     * stays within a row or a column of processes. */
    rst_mpi_layout *pencils[STAGES];
    rst_mpi_plan *transposes[STAGES - 1];
    size_t bytes = sizeof(double complex);
    for (int k = 0; k < STAGES; k++) {
        int axes[] = {k % 2, 1 - k % 2};
        pencils[k] = rst_mpi_pencils(MPI_COMM_WORLD, RST_C128, 3, shapes[k], 2, axes, NULL, NULL);
        if (rst_mpi_layout_bytes(pencils[k]) > bytes)
            bytes = rst_mpi_layout_bytes(pencils[k]);
        if (k > 0)
            transposes[k - 1] = plan_transpose(shapes[k - 1], pencils[k - 1], pencils[k]);
    }
    double complex *u = malloc(bytes), *v = malloc(bytes);
    if (!u || !v)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

    make_wave(u, pencil_of(pencils[0]));
    rst_buffer v_to_u[] = {{.data = v}, {.data = u}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = v_to_u};
    for (int k = 0; k < STAGES; k++) {
        int64_t count = (int64_t)(rst_mpi_layout_bytes(pencils[k]) / sizeof *u), n = shapes[k][2];
        for (int64_t line = 0; line < count; line += n)
            fft(v + line, u + line, n, 1);
        if (k < STAGES - 1)
            check(rst_mpi_run(transposes[k], &arguments));
    }

    int wrong = count_wrong(v, pencil_of(pencils[STAGES - 1]));
    if (process == 0)
        printf("%d of %d coefficients are wrong\n", wrong, NX * NY * NZ);

    for (int k = 0; k < STAGES - 1; k++)
        rst_mpi_plan_free(transposes[k]);
    for (int k = 0; k < STAGES; k++)
        rst_mpi_layout_free(pencils[k]);
    free(u);
    free(v);
    MPI_Finalize();
    return wrong > 0;
}
