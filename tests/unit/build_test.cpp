#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "plan/batches.h"
#include "plan/scheduler.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

Strings kernelNames(int count) {
  Strings names;
  for (int i = 0; i < count; ++i) names.push_back(format("kernel_{}.cu", i));
  return names;
}

TEST(Batches, HoldEveryNameOnceAndAreOfAboutTheSize) {
  Strings names = kernelNames(1000);
  const std::vector<Batch> batches = divideIntoBatches(names, 8);
  Strings found;
  for (const Batch& batch : batches) {
    EXPECT_LE(batch.names.size(), 12U);
    append(found, batch.names);
  }
  std::ranges::sort(names);
  std::ranges::sort(found);
  EXPECT_EQ(found, names);
  EXPECT_NEAR(1000.0 / static_cast<double>(batches.size()), 8, 1);
}

TEST(Batches, ANewNameDisturbsAtMostOne) {
  for (int count = 1; count < 150; ++count) {
    std::map<std::string, Strings> after;
    for (const Batch& batch : divideIntoBatches(kernelNames(count + 1), 4))
      after[batch.label] = batch.names;
    const auto isDisturbed = [&](const Batch& batch) { return after[batch.label] != batch.names; };
    EXPECT_LE(std::ranges::count_if(divideIntoBatches(kernelNames(count), 4), isDisturbed), 1);
  }
}

class ManifestUnits : public testing::Test {
 protected:
  // Each unit as its members' names, then its guard.
  Strings unitsOf(std::string_view manifest, unsigned size) {
    writeFile(directory.file("list.txt"), manifest);
    Strings described;
    for (CompileUnit& unit : unitsOfManifest({.manifest = directory.file("list.txt"),
                                              .batchDir = directory.path(),
                                              .batchSize = size})) {
      std::ranges::transform(unit.members, unit.members.begin(), fileName);
      described.push_back(join(unit.members, "+") + unit.guard);
    }
    return described;
  }

  TempDir directory{/*keep=*/false};
};

TEST_F(ManifestUnits, KeepTheManifestsOrderAndCompileAFileOnce) {
  EXPECT_EQ(unitsOf("z f\na g\nz h\nm i", 1), (Strings{"z", "a", "m"}));
}

TEST_F(ManifestUnits, NeverMixGuards) {
  EXPECT_EQ(unitsOf("a f X\nb g X\nc h\nd i Y", 8), (Strings{"a+bX", "c", "dY"}));
}

TEST_F(ManifestUnits, NeverMixHeaders) {
  writeFile(directory.file("c"), "#include \"other.h\"\n");
  EXPECT_EQ(unitsOf("a f\nb g\nc h", 8), (Strings{"a+b", "c"}));
}

TEST(Order, NewTasksComeFirstAndThenTheSlowest) {
  std::vector<Task> tasks{
      {.output = "quick"}, {.output = "b"}, {.output = "slow"}, {.output = "a"}};
  putSlowestFirst(tasks, {{.output = "quick", .wallMicroseconds = 1},
                          {.output = "slow", .wallMicroseconds = 2}});
  Strings order;
  for (const Task& task : tasks) order.push_back(task.output);
  EXPECT_EQ(order, (Strings{"b", "a", "slow", "quick"}));
}

TEST(Timings, ComeBackUnlessTheOutputIsGone) {
  const TempDir directory(/*keep=*/false);
  writeFile(directory.file("a b.o"), "");
  for (const char* name : {"a b.o", "gone.o"})
    recordTiming(directory.path(), {"compile", "gfx942", "/a.cu", directory.file(name), 5});
  writeFile(directory.file("timings/damaged"), "compile");
  const std::vector<StepTiming> timings = readTimings(directory.path());
  ASSERT_EQ(timings.size(), 1U);
  EXPECT_EQ(timings[0].output, directory.file("a b.o"));
  EXPECT_EQ(timings[0].startMicroseconds, 5);
}

}  // namespace
}  // namespace fatlink
