/* The driver's current Direct3D calls, whose own headers are only in the wheels for Windows. */
typedef struct IDXGIAdapter IDXGIAdapter;
typedef struct IDirect3DDevice9 IDirect3DDevice9;
typedef struct IDirect3DResource9 IDirect3DResource9;
typedef struct ID3D10Device ID3D10Device;
typedef struct ID3D10Resource ID3D10Resource;
typedef struct ID3D11Device ID3D11Device;
typedef struct ID3D11Resource ID3D11Resource;

#define DIRECT3D(N, ADAPTER, DEVICE, RESOURCE)                                                           \
    typedef enum {                                                                                       \
        CU_D3D##N##_DEVICE_LIST_ALL = 1,                                                                 \
        CU_D3D##N##_DEVICE_LIST_CURRENT_FRAME,                                                           \
        CU_D3D##N##_DEVICE_LIST_NEXT_FRAME                                                               \
    } CUd3d##N##DeviceList;                                                                              \
    CUresult cuD3D##N##GetDevice(CUdevice *device, ADAPTER *adapter);                                    \
    CUresult cuD3D##N##GetDevices(unsigned *count, CUdevice *devices, unsigned room, DEVICE *d3d_device, \
                                  CUd3d##N##DeviceList which);                                           \
    CUresult cuGraphicsD3D##N##RegisterResource(CUgraphicsResource *registered, RESOURCE *resource, unsigned flags);

DIRECT3D(9, const char, IDirect3DDevice9, IDirect3DResource9)
DIRECT3D(10, IDXGIAdapter, ID3D10Device, ID3D10Resource)
DIRECT3D(11, IDXGIAdapter, ID3D11Device, ID3D11Resource)

CUresult cuD3D9CtxCreate_v2(CUcontext *context, CUdevice *device, unsigned flags, IDirect3DDevice9 *d3d_device);
CUresult cuD3D9CtxCreateOnDevice(CUcontext *context, unsigned flags, IDirect3DDevice9 *d3d_device, CUdevice device);
CUresult cuD3D9GetDirect3DDevice(IDirect3DDevice9 **d3d_device);
