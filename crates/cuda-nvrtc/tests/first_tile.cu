#include <cuda.h>
#include <cuda/barrier>
namespace tma = cuda::device::experimental;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void first_tile(const __grid_constant__ CUtensorMap map, float* out) {
    __shared__ alignas(1024) float tile[16 * 32];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ Barrier arrived;
    if (threadIdx.x == 0) {
        init(&arrived, blockDim.x);
        tma::fence_proxy_async_shared_cta();
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        tma::cp_async_bulk_tensor_2d_global_to_shared(tile, &map, 0, 0, arrived);
        arrived.wait(cuda::device::barrier_arrive_tx(arrived, 1, sizeof tile));
    } else {
        arrived.arrive_and_wait();
    }
    out[threadIdx.x] = tile[threadIdx.x];
}
