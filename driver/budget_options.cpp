#include "budget_options.h"

namespace fatlink {

Options budgetOptions() {
  return {{"--max-registers", "N", "fail if a kernel needs more; ARCH=N for one architecture"},
          {"--max-spills", "N", "fail if a kernel, or a function that it reaches, spills more"},
          {"--max-stack", "BYTES", "fail if a kernel needs more stack, or an unbounded one"},
          {"--max-shared-memory", "BYTES", "fail if a kernel needs more static shared memory"},
          {"--min-occupancy", "N[%]", "fail if a kernel has fewer waves or warps resident"}};
}

Budgets budgetsFrom(const Arguments& arguments) {
  Budgets budgets;
  for (const Option& option : budgetOptions()) {
    const std::string key(option.name.substr(std::string_view("--max-").size()));
    for (const std::string& typed : arguments.values(option.name))
      budgets.add(findFigure(key), option.name, typed);
  }
  return budgets;
}

}  // namespace fatlink
