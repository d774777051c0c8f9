#pragma once

// Runs a kernel and prints its result. Returns 0 unless that fails.
int hello();
