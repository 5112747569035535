/* The interpreter of fsa.c on a GPU, with a thread for each program on each case. */

#include "fsa.c"

enum { THREADS = 128, MAX_WIDTH = 64 };

__global__ static void run_cases(Batch batch) {
    long number = (long)blockIdx.x * THREADS + threadIdx.x;
    int8_t cells[MAX_WIDTH];
    if (number < (long)batch.programs * batch.cases) run_case(batch, number / batch.cases, number % batch.cases, cells);
}

/* The batch's arrays are on the GPU. `status` gets CUDA's error code. */
extern "C" void evaluate(const Batch *batch, int32_t *status) {
    *status = cudaErrorInvalidValue;
    if (batch->width > MAX_WIDTH) return;
    run_cases<<<((long)batch->programs * batch->cases + THREADS - 1) / THREADS, THREADS>>>(*batch);
    *status = cudaGetLastError();
    if (*status == cudaSuccess) *status = cudaDeviceSynchronize();
}
