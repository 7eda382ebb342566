typedef cudaTextureObject_t Texture;

// One thread for each point.
#define FETCH(name, value)                                                          \
    extern "C" __global__ void name(Texture t, const float4* points, float4* out) { \
        float4 p = points[threadIdx.x];                                             \
        out[threadIdx.x] = widen(value);                                            \
    }

__device__ float4 widen(float v) { return make_float4(v, 0, 0, 0); }
__device__ float4 widen(float4 v) { return v; }
__device__ float4 widen(short2 v) { return make_float4(v.x, v.y, 0, 0); }

FETCH(by_index, tex1Dfetch<float>(t, (int)p.x))
FETCH(line, tex1D<float>(t, p.x))
FETCH(line_layered, tex1DLayered<float>(t, p.x, (int)p.w))
FETCH(plane, tex2D<float>(t, p.x, p.y))
FETCH(plane_float4, tex2D<float4>(t, p.x, p.y))
FETCH(plane_short2, tex2D<short2>(t, p.x, p.y))
FETCH(plane_layered, tex2DLayered<float>(t, p.x, p.y, (int)p.w))
FETCH(plane_level, tex2DLod<float>(t, p.x, p.y, p.w))
FETCH(plane_gather, tex2Dgather<float4>(t, p.x, p.y, 0))
FETCH(volume, tex3D<float>(t, p.x, p.y, p.z))
FETCH(cube, texCubemap<float>(t, p.x, p.y, p.z))
FETCH(cube_layered, texCubemapLayered<float>(t, p.x, p.y, p.z, (int)p.w))

// One thread for each element.
extern "C" __global__ void add_to_surface(cudaSurfaceObject_t s, float amount) {
    int x = threadIdx.x * sizeof(float), y = threadIdx.y;
    surf2Dwrite(surf2Dread<float>(s, x, y) + amount, s, x, y);
}

extern "C" __global__ void add_to_volume(cudaSurfaceObject_t s, float amount) {
    int x = threadIdx.x * sizeof(float), y = threadIdx.y, z = threadIdx.z;
    surf3Dwrite(surf3Dread<float>(s, x, y, z) + amount, s, x, y, z);
}

extern "C" __global__ void add_to_layers(cudaSurfaceObject_t s, float amount) {
    int x = threadIdx.x * sizeof(float), y = threadIdx.y, layer = threadIdx.z;
    surf2DLayeredwrite(surf2DLayeredread<float>(s, x, y, layer) + amount, s, x, y, layer);
}

extern "C" __global__ void number_pitched(float3* out, size_t stride) {
    size_t x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    out[(z * blockDim.y + y) * stride + x] = make_float3(x, y, z);
}

__constant__ float weights[4] = {1, 2, 3, 4};
__device__ float total;

extern "C" __global__ void add_weights() {
    for (int i = 0; i < 4; i++) total += weights[i];
}
