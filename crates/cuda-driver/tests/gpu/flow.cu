extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

extern "C" __global__ void add(unsigned* x, unsigned step) { *x += step; }

extern "C" __global__ void collatz(unsigned* n, unsigned* steps, unsigned long long more) {
    *n = *n % 2 ? 3 * *n + 1 : *n / 2;
    ++*steps;
    cudaGraphSetConditional(more, *n != 1);
}
