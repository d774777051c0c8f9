#include <gtest/gtest.h>

#include "admission/jobserver.h"
#include "admission/policy.h"
#include "nvidia/compile/ptxas_threads.h"
#include "nvidia/flags.h"

namespace fatlink {
namespace {

using Verdict = Policy::Verdict;
constexpr int64_t kPlenty = 1'000'000;

// The number is its command's place in the build, and its age.
Entry stepOf(uint64_t number, Entry::State state, uint64_t resident, const Profile& forecast,
             uint64_t marks = 0) {
  return {.state = state,
          .marks = marks,
          .process = number,
          .commandStarted = number,
          .since = number,
          .place = number,
          .resident = resident,
          .forecast = forecast};
}

Entry running(uint64_t number, uint64_t bytes, uint64_t marks = 0) {
  return stepOf(number, Entry::Running, bytes, Profile::flat(bytes), marks);
}

Entry resting(uint64_t number, uint64_t bytes) {
  return stepOf(number, Entry::Resting, bytes, Profile::flat(bytes));
}

Entry waiting(uint64_t number, uint64_t bytes, uint64_t marks = 0) {
  return stepOf(number, Entry::Waiting, 0, Profile::flat(bytes), marks);
}

// The machine has four processors, and the budget is 100.
Verdict verdictOf(const Entry& self, const std::vector<Entry>& others) {
  const Limits limits{.memory = 100};
  return Policy(self, others, limits).verdict(4, kPlenty);
}

bool mustEnd(const Entry& self, const std::vector<Entry>& others) {
  const Limits limits{.memory = 100};
  return Policy(self, others, limits).mustEnd(kPlenty);
}

TEST(Admission, StartsWhatFitsInTheOrderOfTheCommands) {
  EXPECT_EQ(verdictOf(waiting(2, 40), {running(1, 60), waiting(3, 1)}), Verdict::Start);
  EXPECT_EQ(verdictOf(waiting(2, 41), {running(1, 60)}), Verdict::NoMemory);
  EXPECT_EQ(verdictOf(waiting(2, 1), {waiting(1, 1)}), Verdict::NotItsTurn);
  EXPECT_EQ(verdictOf(waiting(2, 1), {waiting(1, 1, Entry::Suspended)}), Verdict::Start);
  EXPECT_EQ(verdictOf(waiting(1, 1000), {}), Verdict::Start);
}

TEST(Admission, CountsOnlyTheJobsThatShareItsProcessors) {
  std::vector<Entry> others{running(1, 1), running(2, 1), running(3, 1), running(4, 1)};
  EXPECT_EQ(verdictOf(waiting(5, 1), others), Verdict::NoJob);
  EXPECT_EQ(verdictOf(waiting(5, 1, Entry::Elsewhere), others), Verdict::Start);
  others.front().processorScope = 1;
  const Entry self = waiting(5, 1, Entry::Elsewhere);
  EXPECT_EQ(verdictOf(waiting(5, 1), others), Verdict::Start);
  const Limits four{.jobs = 4};
  EXPECT_EQ(Policy(self, others, four).verdict(64, kPlenty), Verdict::NoJob);
}

TEST(Admission, WithoutASettingTheBudgetIsWhatIsSpare) {
  const std::vector<Entry> others{running(1, 60)};
  const Entry self = waiting(2, 40);
  const Limits none;
  EXPECT_EQ(Policy(self, others, none).verdict(4, 40), Verdict::Start);
  EXPECT_EQ(Policy(self, others, none).verdict(4, 39), Verdict::NoMemory);
}

TEST(Admission, LetsPeaksFollowOneAnother) {
  const Profile whole{70, 100, 0, 10};
  const Entry next = stepOf(2, Entry::Waiting, 0, whole);
  EXPECT_EQ(verdictOf(next, {stepOf(1, Entry::Running, 7, {70, 90, 0, 10})}), Verdict::NoMemory);
  EXPECT_EQ(verdictOf(next, {stepOf(1, Entry::Running, 49, {70, 30, 0, 10})}), Verdict::Start);
}

TEST(Admission, SmallStepsTakeNoMemoryThatALargeOneWaitsFor) {
  const Entry large = stepOf(2, Entry::WaitingForMemory, 0, Profile::flat(80));
  EXPECT_EQ(verdictOf(waiting(4, 10), {running(1, 50), large, running(3, 10)}), Verdict::Start);
  EXPECT_EQ(verdictOf(waiting(4, 11), {running(1, 50), large, running(3, 10)}), Verdict::NoMemory);
  const Entry huge = stepOf(2, Entry::WaitingForMemory, 0, Profile::flat(1000));
  EXPECT_EQ(verdictOf(waiting(3, 1), {running(1, 1), huge}), Verdict::NoMemory);
}

TEST(Admission, AKilledStepRunsAlone) {
  EXPECT_EQ(verdictOf(waiting(1, 1, Entry::Alone), {running(2, 1)}), Verdict::NoMemory);
  EXPECT_EQ(verdictOf(waiting(1, 1), {running(2, 1, Entry::Alone)}), Verdict::NoMemory);
  EXPECT_EQ(verdictOf(waiting(1, 1, Entry::Alone), {waiting(2, 1)}), Verdict::Start);
}

TEST(Admission, WhatARestingStepWaitsForGoesFirstAndAlwaysCan) {
  const Entry pieces = waiting(3, 50, Entry::Urgent);
  EXPECT_EQ(verdictOf(pieces, {waiting(1, 50), resting(2, 90)}), Verdict::Start);
  EXPECT_EQ(verdictOf(waiting(1, 50), {resting(2, 90)}), Verdict::NoMemory);
}

TEST(Admission, EndsOnlyTheYoungestThatMustGo) {
  EXPECT_TRUE(mustEnd(running(3, 20), {running(1, 50), running(2, 40)}));
  EXPECT_FALSE(mustEnd(running(2, 40), {running(1, 50), running(3, 20)}));
  EXPECT_FALSE(mustEnd(running(1, 500), {running(2, 40)}));
  EXPECT_TRUE(mustEnd(running(2, 40), {running(1, 50), running(3, 20, Entry::Suspended)}));

  EXPECT_FALSE(mustEnd(running(3, 30), {resting(1, 50), resting(2, 40)}));
  EXPECT_TRUE(mustEnd(resting(2, 40), {resting(1, 50), running(3, 30)}));
  EXPECT_FALSE(mustEnd(resting(1, 90), {running(3, 30)}));
}

TEST(MemoryCurve, FindsTheRiseAndTheFall) {
  MemoryCurve curve;
  const Profile expected{1000, 100, 0, 200};
  for (uint64_t time = 1; time <= 50; ++time) curve.add(time, 10 * time);
  EXPECT_EQ(curve.forecast(expected, 0).peak, 1000);
  EXPECT_EQ(curve.forecast(expected, 0).rise, 50);
  EXPECT_EQ(curve.forecast({10, 1, 0, 0}, 0).memoryAt(1000, 500), 625);
  for (uint64_t time = 51; time <= 200; ++time) curve.add(time, time <= 100 ? 10 * time : 200);
  const auto [peak, rise, hold, afterwards, tail] = curve.profile(/*hasEnded=*/true);
  EXPECT_EQ(std::tuple(peak, rise, hold, afterwards, tail), std::tuple(1000, 100, 0, 200, 100));
  EXPECT_EQ(curve.forecast(expected, 0).memoryAt(1000, 200), 220);
  const Profile ending = curve.forecast({1000, 100, 0, 200, 150}, 0);
  EXPECT_EQ(ending.memoryAt(50, 200), 220);
  EXPECT_EQ(ending.memoryAt(51, 200), 0);
}

TEST(MemoryCurve, TakesAPauseBelowTheExpectedPeakForThePeak) {
  MemoryCurve curve;
  for (uint64_t time = 1; time <= 60; ++time) curve.add(time, 10 * std::min<uint64_t>(time, 50));
  const Profile left = curve.forecast({1000, 100, 40, 200}, 0);
  EXPECT_EQ(std::tuple(left.peak, left.rise, left.hold, left.afterwards),
            std::tuple(550, 0, 10, 100));
}

TEST(MemoryCurve, GivesUpAPeakThatIsLongOverdue) {
  MemoryCurve curve;
  curve.add(60'000'000, 100);
  EXPECT_EQ(curve.forecast({1000, 30'000'000, 0, 0}, 0).peak, 1000);
  EXPECT_EQ(curve.forecast({1000, 3'000'000, 0, 0}, 0).peak, 110);
}

TEST(MakeFlags, TheLastBeforeTheVariablesCounts) {
  const MakeFlags flags = MakeFlags::parse("k -j4 --jobserver-fds=3,4 --jobserver-auth=fifo:/a");
  EXPECT_EQ(flags.jobserver, "fifo:/a");
  EXPECT_EQ(flags.jobs, 4);
  for (const char* text : {" -j1", "-j 1", "--jobs=1", "-j8 --jobs 1"})
    EXPECT_EQ(MakeFlags::parse(text).jobs, 1);
  const MakeFlags none = MakeFlags::parse("-j -- X=\\ --jobserver-auth=3,4 -j2");
  EXPECT_EQ(none.jobserver, "");
  EXPECT_FALSE(none.jobs);
}

TEST(JobsFlag, IsKnownInEverySpelling) {
  for (const char* flag : {"-t3", "-t 3", "-t=3", "--threads 3", "--threads=3", "-t1 -t3"})
    EXPECT_EQ(nvidia::nvccFlagTable().parse(split(flag, " ")).value(Role::Jobs), "3") << flag;
  for (const char* flag : {"--offload-jobs=3", "-parallel-jobs=3"})
    EXPECT_EQ(clangFlagTable().parse({flag}).value(Role::Jobs), "3") << flag;
}

TEST(PtxasThreads, AreOnlyForDirectCalls) {
  const auto isDirect = [](const std::string& before, const std::string& body) {
    return nvidia::hasOnlyDirectCalls(
        nvidia::readPtx(".address_size 64\n.func f(\n\t.param .b32 f_param_0\n)\n{\n\tret;\n}\n" +
                        before + ".visible .entry k()\n{\n" + body + "}\n"));
  };
  EXPECT_TRUE(isDirect(".extern .func  (.param .b32 r) vprintf\n(\n)\n;\n",
                       "\tcall.uni\n\tf, \n\t(\n\tparam0\n\t);\n\tcall.uni f, (param0);\n"));
  EXPECT_FALSE(isDirect("", "\tmov.u64 \t%rd1, f;\n"));
  EXPECT_FALSE(isDirect(".global .u64 table[1] = {f};\n", ""));
  EXPECT_FALSE(isDirect("", "\tprototype_0 : .callprototype ()_ ();\n"));
  EXPECT_FALSE(isDirect(".extern .func  (.param .b64 r) malloc\n(\n)\n;\n", ""));
}

}  // namespace
}  // namespace fatlink
