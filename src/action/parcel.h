// A *parcel* is a sealed action on its way to a farm's worker. The worker runs fatlink's own
// program on it, which it gets like any tool. So the action meets the directory and the checks that
// it would here, whatever the server's habits, and a tool's failure cannot be taken for the farm's.
#pragma once

#include <map>

#include "action/action.h"

namespace fatlink {

constexpr std::string_view kRunParcel = "--run-parcel";

// The input and the only output, in the directory in which the worker starts.
constexpr const char* kParcelFile = "parcel";
constexpr const char* kResultFile = "result";
// In a parcel's arguments and variables, this goes before the name of another input there.
constexpr std::string_view kWorkerDirectory = "/fatlink-worker/";

// The status of fatlink on a worker whose tool has run and failed.
constexpr int kToolFailed = 3;

struct Parcel {
  // Its command has all of the variables that the tool gets.
  Action action;
  // What stands for the program of each of its commands.
  std::map<std::string, Command> programs;
  // Inputs of the action that travel beside the parcel, so that a server needs each only once.
  Strings looseInputs;
  // The hash of each file that the worker must have installed.
  std::map<std::string, std::string> installed;

  // Empty if it is too large.
  std::string pack() const;
};

// Nothing if the bytes are damaged.
std::optional<Result> unpackResult(std::string_view bytes, size_t outputs);

// All that fatlink does on a worker. Returns its status.
int runParcel();

}  // namespace fatlink
