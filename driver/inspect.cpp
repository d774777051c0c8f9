#include <climits>

#include "commands.h"
#include "inspect/json.h"
#include "inspect/tables.h"
#include "inspect/terminal.h"
#include "viewing.h"

namespace fatlink {
namespace {

int runInspect(const Arguments& arguments) {
  Selection selection{.filter = NameFilter(arguments.values("--kernel")),
                      .top = arguments.number("--top", 1, INT_MAX)};
  if (arguments.has("--sort")) selection.sortKey = arguments.value("--sort");
  const std::vector<Image> images = imagesFrom(arguments);
  const std::vector<ArchListing> listings = listByArch(images, selection);
  const TableStyle style{terminalWidth(), arguments.has("--why"), arguments.has("--functions")};
  printResult(arguments.has("--json") ? formatJson(listings, 2) : formatTables(listings, style));
  return 0;
}

}  // namespace

DriverCommand inspectCommand() {
  const Options own{
      {"--sort", "KEY", "name, occupancy, registers, spills, stack, shared-memory, code-size"},
      {"--top", "N", "only the first N of each architecture"},
      {"--why", "", "the function behind every figure, and the shared-memory map"},
      {"--functions", "", "list device functions instead of kernels"},
      {"--json", "", "print everything as JSON"}};
  return {"inspect",
          "[options] FILE...",
          "show what each kernel costs, and why",
          viewingOptions() + own,
          OtherFlags::AreErrors,
          runInspect};
}

}  // namespace fatlink
