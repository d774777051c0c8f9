// The options by which a link is given budgets.
#pragma once

#include "arguments.h"
#include "inspect/budgets.h"

namespace fatlink {

Options budgetOptions();

// Throws if a value is malformed.
Budgets budgetsFrom(const Arguments& arguments);

}  // namespace fatlink
