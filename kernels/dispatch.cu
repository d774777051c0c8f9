// The one kernel behind copy, reduce and scan, and the host calls that launch it.
#include <algorithm>

#include "coll_device.h"
#include "collectives.h"
#include "device/shared.h"

namespace coll {

__shared__ Operands operands;
__shared__ Scratch scratch;

enum class Family : int { kCopy, kReduce, kScan };

__global__ __launch_bounds__(kThreads) void dispatch(Family family, int id, Operands given) {
  if (threadIdx.x == 0) operands = given;
  __syncthreads();
  const auto function = family == Family::kCopy     ? coll_get_copy(id)
                        : family == Family::kReduce ? coll_get_reduce(id)
                                                    : coll_get_scan(id);
  function();
}

namespace {

using Finder = coll_status (*)(coll_op, coll_type, coll_algo, coll_unroll, int*);

coll_status launch(Family family, Finder find, Variant variant, Operands given, size_t blocks,
                   void* stream) {
  int id = 0;
  const coll_status status = find(variant.op, variant.type, variant.algo, variant.unroll, &id);
  if (status != coll_ok || blocks == 0) return status;
  void* arguments[] = {&family, &id, &given};
  const auto error = COLL_GPU(LaunchKernel)(reinterpret_cast<const void*>(dispatch),
                                            dim3(std::min(blocks, kMaxBlocks)), dim3(kThreads),
                                            arguments, 0, static_cast<COLL_GPU(Stream_t)>(stream));
  return error == COLL_GPU(Success) ? coll_ok : coll_gpu_error;
}

coll_status launch_rows(Family family, Finder find, Variant variant, const Rows& rows,
                        void* stream) {
  Operands given{};
  given.rows = rows;
  return launch(family, find, variant, given, rows.rows, stream);
}

bool is_peer_count(int count) { return count >= 1 && count <= kMaxPeers; }

}  // namespace

coll_status copy(Variant variant, const Copy& given, void* stream) {
  if (!is_peer_count(given.source_count) || !is_peer_count(given.destination_count))
    return coll_invalid;
  const size_t blocks = divide_up(given.count, size_t{kThreads} * 16);
  return launch(Family::kCopy, coll_find_copy, variant, {given}, blocks, stream);
}

coll_status reduce(Variant variant, const Rows& given, void* stream) {
  return launch_rows(Family::kReduce, coll_find_reduce, variant, given, stream);
}

coll_status scan(Variant variant, const Rows& given, void* stream) {
  return launch_rows(Family::kScan, coll_find_scan, variant, given, stream);
}

}  // namespace coll
