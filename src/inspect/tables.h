// What `fatlink inspect` prints for people.
#pragma once

#include "inspect/listing.h"

namespace fatlink {

struct TableStyle {
  size_t width = 0;        // 0 for no limit.
  bool why = false;        // Every cause and the shared-memory map, not only what callees cause.
  bool functions = false;  // Device functions instead of kernels.
};

std::string formatTables(const std::vector<ArchListing>& listings, const TableStyle& style);

}  // namespace fatlink
