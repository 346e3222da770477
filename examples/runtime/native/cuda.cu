__global__ void scale(long *values, long factor) { values[threadIdx.x] *= factor; }

extern "C" int runtime_cuda_version() {
  int version = 0;
  cudaRuntimeGetVersion(&version);
  return version;
}
