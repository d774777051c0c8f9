#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "admission/job_slots.h"
#include "compile/unit_id.h"
#include "core/manifest.h"
#include "nvidia/flags.h"
#include "store/inputs.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

std::string idOf(const std::string& source, const Strings& flags, const Strings& roots = {}) {
  return unitId(source, clangFlagTable().parse(flags), "", roots);
}

TEST(UnitId, FollowsDefinitionsButNotOptimisation) {
  EXPECT_NE(idOf("/a.cu", {"-DX=1"}), idOf("/a.cu", {"-DX=2"}));
  EXPECT_EQ(idOf("/a.cu", {"-D", "X", "-O3"}), idOf("/a.cu", {"--define-macro=X"}));
}

TEST(UnitId, IgnoresWhereARootIs) {
  EXPECT_EQ(idOf("/x/a.cu", {"-I/x/inc", "-DP=\"/x\""}, {"/x"}),
            idOf("/y/a.cu", {"-I/y/inc", "-DP=\"/y\""}, {"/y/"}));
}

TEST(UnitId, TakesARootOnlyAsWholeComponents) {
  EXPECT_EQ(idOf("/x/blas.cu", {}, {"/x/blas"}), idOf("/x/blas.cu", {}));
  EXPECT_EQ(idOf("/y/x/a.cu", {}, {"/x"}), idOf("/y/x/a.cu", {}));
}

TEST(Manifest, KeepsCommentsOutOfGuards) {
  const auto guardOf = [](const char* line) { return parseManifest(line, "m").at(0).guard; };
  EXPECT_EQ(guardOf("a.cu a  # slow"), "");
  EXPECT_EQ(guardOf("a.cu a // slow"), "");
  EXPECT_EQ(guardOf("a.cu a X/2 > 1 #it's slow"), "X/2 > 1");
  EXPECT_EQ(guardOf("a.cu a C == '#' /* #1 */ && X"), "C == '#' /* #1 */ && X");
}

TEST(FlagTable, TellsNvccsFlagsFromTheHostCompilers) {
  const Flags flags = nvidia::nvccFlagTable().parse(split(
      "-Werror all-warnings -Werror a.cu -O3 -Os -m64 -march=native -lineinfo -lm -ftz true", " "));
  EXPECT_EQ(flags.only({Role::Host}).argv(), split("-Werror -Os -march=native", " "));
  EXPECT_EQ(flags.values(Role::Input), Strings{"a.cu"});
  EXPECT_EQ(flags.values(Role::Library), Strings{"m"});
}

TEST(FlagTable, ReadsHostListsAsNvccAndItsShellDo) {
  const Flags flags =
      nvidia::nvccFlagTable().parse({"-Xcompiler", R"('-fPIC',-DA="1, 2" -Wl\,-z)"});
  EXPECT_EQ(nvidia::hostFlagsIn(flags).argv(), (Strings{"-fPIC", "-DA=1, 2", "-Wl,-z"}));
}

TEST(Inputs, GoStaleWithAFileOrANewNamesake) {
  const TempDir temp(/*keep=*/false);
  makeDirectories(temp.file("first"));
  const auto includePath = [&] {
    return IncludePath({.includePath = {temp.file("first")}}, {}, {});
  };
  const auto holds = [&](const std::string& record) {
    return InputChecker(includePath()).unchanged(record).has_value();
  };
  const auto record = [&](Compare compare, int64_t startedAt) {
    return recordInputs({temp.file("a b.h")}, startedAt, includePath(), compare);
  };
  writeFile(temp.file("a b.h"), "1");
  const std::string status = record(Compare::Status, nanosecondsNow());
  const std::string contents = record(Compare::Contents, nanosecondsNow());
  EXPECT_TRUE(holds(status));
  EXPECT_FALSE(holds(record(Compare::Contents, /*startedAt=*/0)));

  writeFile(temp.file("same"), "1");
  std::filesystem::rename(temp.file("same"), temp.file("a b.h"));
  EXPECT_FALSE(holds(status));
  EXPECT_TRUE(holds(contents));
  writeFile(temp.file("first/a b.h"), "1");
  EXPECT_FALSE(holds(contents));
}

TEST(RunInParallel, RunsEachOnceAndReportsTheFirstFailure) {
  std::vector<int> runs(50);
  runInParallel(runs.size(), [&](size_t i) { ++runs[i]; });
  EXPECT_EQ(runs, std::vector<int>(50, 1));
  try {
    runInParallel(50, [](size_t i) { i < 7 ? void() : fail("{}", i); });
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "7");
  }
}

}  // namespace
}  // namespace fatlink
