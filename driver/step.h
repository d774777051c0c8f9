// What the commands that make one file have in common.
#pragma once

#include <cstdint>
#include <functional>

#include "action/session.h"
#include "arguments.h"
#include "vendor/arch_list.h"

namespace fatlink {

Options sessionOptions();  // --compiler, --dry-run, -v, --keep-temps
Options outputOptions();   // -o, --keep-unchanged, --work-dir
Options archOptions();     // --arch
Options codeOptions();     // --max-threads, --lto, --wrapper-kernels
Options compressOptions();
Compression compressionFrom(const Arguments& arguments);
Options unitOptions();     // --launcher, --no-pch, and what goes into a unit's id
Options copyOptions();     // --allow-copies
Options depfileOptions();  // -MD and its kin

// The vendor is that of --arch, and the work directory that of --work-dir, unless they are given.
Session sessionFrom(const Arguments& arguments, const Vendor* vendor = nullptr,
                    std::string workDir = "");
ArchList archsFrom(const Arguments& arguments);
ArchList oneArchFrom(const Arguments& arguments);
std::optional<unsigned> maxThreadsFrom(const Arguments& arguments);
bool wantsDepfile(const Arguments& arguments);

// Throws if `output` is one of the inputs, under whatever name.
void refuseToOverwrite(const Strings& inputs, const std::string& output);

// Has `make` write the file that -o names, to a temporary path, and return the files that it read.
// Only if that succeeds do the output and the depfile appear.
void produce(const Arguments& arguments, const std::function<Strings(const std::string&)>& make);

// The same, and then logs and counts what became of the step.
void produceAndLog(std::string_view step, const Arguments& arguments, const Session& session,
                   const std::function<Strings(const std::string&)>& make);

// If the command made a file and has a work directory, notes there how long that took.
void recordStep(std::string_view step, const Arguments& arguments, int64_t startMicroseconds);

}  // namespace fatlink
