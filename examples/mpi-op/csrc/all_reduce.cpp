#include <Python.h>
#include <mpi.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

namespace {

void start_mpi() {
  int started = 0;
  MPI_Initialized(&started);
  if (!started) {
    MPI_Init(nullptr, nullptr);
    Py_AtExit([] { MPI_Finalize(); });
  }
}

int64_t rank() {
  start_mpi();
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  return value;
}

// Every rank's output depends on every rank's input, so the gradient of a sum is the sum of the gradients.
struct AllReduce : torch::autograd::Function<AllReduce> {
  static at::Tensor forward(torch::autograd::AutogradContext *, const at::Tensor &input) {
    TORCH_CHECK(input.is_cpu(), "all_reduce takes CPU tensors");
    start_mpi();
    at::Tensor sum = input.to(at::kDouble).clone(at::MemoryFormat::Contiguous);
    MPI_Allreduce(MPI_IN_PLACE, sum.data_ptr(), static_cast<int>(sum.numel()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum.to(input.scalar_type());
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext *,
                                                 torch::autograd::variable_list gradients) {
    return {apply(gradients[0])};
  }
};

at::Tensor all_reduce(const at::Tensor &input) { return AllReduce::apply(input); }

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ops", nullptr, 0, nullptr};

}  // namespace

TORCH_LIBRARY(mpi_op, library) {
  library.def("rank", rank);
  library.def("all_reduce", all_reduce);
}

PyMODINIT_FUNC PyInit__ops() { return PyModuleDef_Init(&definition); }
