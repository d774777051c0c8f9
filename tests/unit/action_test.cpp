#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

#include "action/explanation.h"
#include "action/session.h"
#include "store/entry.h"

namespace fatlink {
namespace {

std::string inAction(std::string_view name) { return format("{}{}", kActionDirectory, name); }

Action copying() {
  return {.command = {{"cp", inAction("in"), inAction("out")}},
          .tool = "one",
          .inputs = {{"in", std::string("text")}},
          .outputs = {"out"}};
}

Result executed(const Action& action, const Strings& prefix = {}) {
  Step step({"test"});
  return step.complete([&] { return makeExecutor({prefix})->execute(action, step); });
}

Session sessionOn(const TempDir& store) {
  return {std::async([] { return Toolchain(); }),
          std::make_shared<ActionCache>(std::make_unique<Store>(store.path()))};
}

TEST(Action, EveryPartOfItsValueChangesItsKey) {
  const std::vector<std::function<void(Action&)>> changes{
      [](Action&) {},
      [](Action& action) { action.command.argv.emplace_back("-v"); },
      [](Action& action) { action.command.environment = {"A=1"}; },
      [](Action& action) { action.command.directory = "/"; },
      [](Action& action) { action.then = {"cp", "a"}; },
      [](Action& action) { action.tool = "another"; },
      [](Action& action) { action.inputs.front().name = "other"; },
      [](Action& action) { action.inputs.front().contents = std::string("Text"); },
      [](Action& action) { action.outputs.emplace_back("more"); },
      [](Action& action) { action.cutOff = CutOff::FileTimes; },
      [](Action& action) { action.digest = "1"; }};
  std::set<std::string> keys;
  for (const auto& change : changes) {
    Action action = copying();
    change(action);
    keys.insert(keyOf(action));
  }
  EXPECT_EQ(keys.size(), changes.size());
}

TEST(Action, WhereItsToolIsChangesNoKey) {
  Action moved = copying();
  moved.command.argv.front() = "/elsewhere/cp";
  moved.toolPaths = {{"-load", "/elsewhere/plugin"}, {"LD_LIBRARY_PATH=/elsewhere"}};
  EXPECT_EQ(keyOf(moved), keyOf(copying()));
}

TEST(Executor, RunsASealedActionAmongItsInputsAlone) {
  const Action listing{.command = {{"sh", "-c", "ls -A; cat " + inAction("in")}},
                       .inputs = {{"in", std::string("text")}}};
  for (const Strings& prefix : {Strings(), Strings{"env"}}) {
    Action heavy = listing;
    heavy.isHeavy = true;
    EXPECT_EQ(executed(heavy, prefix).output, "in\ntext");
  }
  Action forgetful = copying();
  forgetful.inputs.front().name = "other";
  EXPECT_NE(executed(forgetful).status, 0);
}

TEST(Executor, CountsProcessorTimeAndNotWaiting) {
  const auto cpuOf = [](const char* script) {
    return executed({{{"sh", "-c", script}}}).cpuMicroseconds;
  };
  EXPECT_GT(cpuOf("i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"), cpuOf("sleep 0.5"));
}

TEST(Session, ReusesAResultAndKeepsNoFailure) {
  const TempDir store(/*keep=*/false);
  EXPECT_FALSE(sessionOn(store).run(copying()).isReused);
  const Result again = sessionOn(store).run(copying());
  EXPECT_TRUE(again.isReused);
  EXPECT_EQ(again.outputs, Strings{"text"});

  Action failing = copying();
  failing.command.argv = {"false"};
  sessionOn(store).run(failing);
  EXPECT_NE(sessionOn(store).run(failing).status, 0);

  Action idle = copying();
  idle.command.argv = {"true"};
  EXPECT_THROW(sessionOn(store).run(idle), Refusal);
}

TEST(Session, RefusesToKeepAnActionThatDoesNotSayWhatItReads) {
  const TempDir store(/*keep=*/false);
  EXPECT_THROW(sessionOn(store).run({.command = {{"true"}}, .tool = "one"}), std::logic_error);
}

TEST(Explanation, NamesAFewAndCountsTheRest) {
  EXPECT_EQ(fewOf({"a", "b"}), "a, b");
  EXPECT_EQ(fewOf({"a", "b", "c", "d", "e"}), "a, b, c and 2 more");
  EXPECT_LT(fewOf({std::string(1000, 'x')}).size(), 100);
}

TEST(Store, KeepsHintsApartFromResults) {
  const TempDir temp(/*keep=*/false);
  const Strings parts{"12:x", "", std::string("\0\n", 2)};
  Store(temp.path()).put(Shelf::Results, "key", parts);
  EXPECT_EQ(Store(temp.path()).find(Shelf::Results, "key"), parts);
  EXPECT_FALSE(Store(temp.path()).find(Shelf::Hints, "key"));
}

TEST(Store, EvictsTheLeastRecentlyUsed) {
  const TempDir temp(/*keep=*/false);
  Strings parts;
  for (int i = 0; i < 500; ++i) parts.push_back(hashOf({std::to_string(i)}));
  const auto put = [&](const char* key) { Store(temp.path()).put(Shelf::Results, key, parts); };
  const auto has = [&](const char* key) {
    return Store(temp.path()).find(Shelf::Results, key).has_value();
  };
  Store(temp.path()).setMaxBytes(packEntry("", parts).size() * 5 / 2);
  put("used");
  put("unused");
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  ASSERT_TRUE(has("used"));
  put("new");
  EXPECT_FALSE(has("unused"));
  EXPECT_TRUE(has("used") && has("new"));
}

TEST(Store, MakesAToolOnceAndKeepsItInReachWhileItIsInUse) {
  const TempDir temp(/*keep=*/false);
  Store cache(temp.file("store"), "", /*isPrivate=*/true);
  std::atomic<int> made = 0;
  const auto ask = [&] {
    const auto make = [&](const std::string& path) {
      writeFile(path, std::to_string(++made));
      return Strings();
    };
    return cache.file("key", make, {});
  };
  std::jthread other(ask);
  const StoredFile file = ask();
  other.join();
  EXPECT_EQ(made, 1);
  cache.clear();
  EXPECT_EQ(readFile(file.path), "1");
  std::filesystem::remove_all(temp.file("store"));
  EXPECT_EQ(readFile(cache.withDeletedToolsReachable({file.path}).front()), "1");
}

}  // namespace
}  // namespace fatlink
