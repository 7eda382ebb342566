extern "C" __global__ void add(unsigned* x, unsigned step) { *x += step; }

extern "C" __global__ void collatz(unsigned* n, unsigned* steps, unsigned long long more) {
    *n = *n % 2 ? 3 * *n + 1 : *n / 2;
    ++*steps;
    cudaGraphSetConditional(more, *n != 1);
}

extern "C" __global__ void first_or(const unsigned* x, unsigned* out, unsigned* spare) {
    *out = x ? *x : 99;
    if (spare) *spare = 5;
}

extern "C" __global__ void raise(unsigned* signal, unsigned value) {
    *(volatile unsigned*)signal = value;
    __threadfence_system();
}

#if __CUDA_ARCH__ >= 900
__device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// It lets its successor start, and 20 ms later writes the time.
extern "C" __global__ void lead(unsigned long long* times) {
    cudaTriggerProgrammaticLaunchCompletion();
    for (unsigned long long start = now(); now() - start < 20000000;) __nanosleep(10000);
    times[0] = now();
}

// It writes when it started, and the time that its predecessor wrote.
extern "C" __global__ void trail(unsigned long long* times) {
    unsigned long long start = now();
    cudaGridDependencySynchronize();
    times[1] = start;
    times[2] = times[0];
}
#endif
