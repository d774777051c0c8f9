// Takes a tensor of any framework through DLPack.
#include <pybind11/pybind11.h>

#include "apply.h"

namespace py = pybind11;

namespace {

size_t count_contiguous(const DLTensor& tensor) {
  int64_t count = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; count *= tensor.shape[axis--])
    if (tensor.strides && tensor.shape[axis] > 1 && tensor.strides[axis] != count)
      throw py::value_error("the tensor must be contiguous");
  return count;
}

void apply_in_place(const py::object& object) {
  if (!py::hasattr(object, "__dlpack__")) throw py::type_error("expected a DLPack tensor");
  // The capsule stays unconsumed, so it releases the tensor itself.
  const py::capsule capsule = object.attr("__dlpack__")();
  const DLTensor& tensor = capsule.get_pointer<DLManagedTensor>()->dl_tensor;
  if (tensor.device.device_type != MODULE::kDeviceType)
    throw py::value_error("the tensor must be on the GPU");
  if (tensor.dtype.code != kDLFloat || tensor.dtype.bits != 32 || tensor.dtype.lanes != 1)
    throw py::type_error("the tensor must hold float32");
  auto* values = reinterpret_cast<float*>(static_cast<char*>(tensor.data) + tensor.byte_offset);
  if (const char* error = MODULE::apply(tensor.device.device_id, values, count_contiguous(tensor)))
    throw std::runtime_error(error);
}

}  // namespace

PYBIND11_MODULE(MODULE, module) {
  module.def("apply_", apply_in_place, "Applies the activation in place, on the default stream.");
}
