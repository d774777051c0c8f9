#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "amdgpu/link/graph.h"
#include "amdgpu/link/lds_layout.h"
#include "amdgpu/preamble.h"

namespace fatlink::amdgpu {
namespace {

using testing::ElementsAre;

Node function(std::string name, uint64_t frame, std::vector<uint32_t> callees) {
  return {{.name = std::move(name), .frameBytes = frame, .callees = std::move(callees)}};
}

Needs reaching(std::initializer_list<unsigned> variables) {
  Needs needs;
  for (const unsigned variable : variables) needs.variables.set(variable);
  return needs;
}

TEST(Needs, StackIsTheDeepestChain) {
  const CallGraph graph{{function("kernel", 16, {1, 2}), function("wide", 100, {3}),
                         function("deep", 300, {3}), function("leaf", 8, {})}};
  const std::vector<Needs> needs = needsOf(graph, {0, 1});
  EXPECT_EQ(needs[0].stack, 324);
  EXPECT_EQ(needs[1].stack, 108);
  EXPECT_FALSE(needs[0].recursiveNode);
}

TEST(Needs, EveryMemberOfACycleNeedsWhatAnyDoes) {
  CallGraph graph{{function("a", 16, {1}), function("b", 32, {2}), function("c", 64, {0, 3}),
                   function("leaf", 4, {})}};
  graph.nodes[0].vectorRegisters = 90;
  for (const Needs& needs : needsOf(graph, {2, 1, 0})) {
    EXPECT_EQ(needs.vectorRegisters, 90);
    EXPECT_EQ(needs.stack, 116);
    EXPECT_TRUE(needs.recursiveNode);
  }
}

TEST(Needs, AVeryLongChainTakesNoNativeStack) {
  constexpr uint32_t kLength = 200'000;
  CallGraph graph;
  for (uint32_t i = 1; i < kLength; ++i) graph.nodes.push_back(function("f", 16, {i}));
  graph.nodes.push_back(function("leaf", 16, {}));
  EXPECT_EQ(needsOf(graph, {0}).front().stack, 16 * kLength);
}

TEST(Chain, LeadsRoundACycleThroughAPointer) {
  const CallGraph graph{{function("a", 0, {1}), function("", 0, {2}), function("b", 0, {0})}};
  const auto chain = chainFrom(graph, 0, [](const Node& node) { return node.name == "a"; });
  EXPECT_EQ(describeChain(graph, chain), "a -> (pointer) -> b -> a");
}

TEST(LdsLayout, VariablesOfDifferentKernelsOverlapAboveTheSharedOne) {
  const LdsLayout layout = layOutLds({{"own", 400, 16}, {"other", 100, 4}, {"shared", 24, 8}},
                                     {reaching({0, 2}), reaching({1, 2}), reaching({})});
  EXPECT_THAT(layout.addresses, ElementsAre(32, 24, 0));
  EXPECT_THAT(layout.sizes, ElementsAre(432, 124, 0));
}

TEST(LdsLayout, TheCompilersBlockStaysAtZero) {
  const LdsLayout layout =
      layOutLds({{"shared", 64, 16}, {"", 20, 1, true}}, {reaching({0, 1}), reaching({0})});
  EXPECT_THAT(layout.addresses, ElementsAre(32, 0));
}

TEST(LdsLayout, OnlyKernelsThatShareDynamicLdsArePaddedToOneSize) {
  const LdsLayout layout =
      layOutLds({{"small", 4, 4}, {"large", 100, 4}, {"shared", 0, 16}, {"own", 0, 8}},
                {reaching({0, 2}), reaching({1, 2}), reaching({0, 3})});
  EXPECT_THAT(layout.sizes, ElementsAre(112, 112, 8));
  EXPECT_EQ(layout.addresses[2], 112);
  EXPECT_EQ(layout.addresses[3], 8);
}

Strings directivesOf(std::string_view source) {
  Strings all;
  for (const Preamble& preamble : preamblesOf(source)) all.push_back(preamble.directives);
  return all;
}

TEST(Preamble, EndsAfterEachIncludeAndLeavesOutComments) {
  const std::string_view source =
      "\xef\xbb\xbf// one\r\n#define A \\\r\n 1\r\n#include <a>\r\n/* two\n*/\n#include <b>\nint "
      "x;";
  EXPECT_THAT(directivesOf(source),
              ElementsAre("#define A \\\r\n 1\n#include <a>\n",
                          "#define A \\\r\n 1\n#include <a>\n#include <b>\n"));
  EXPECT_EQ(source.substr(preamblesOf(source).back().bytes), "int x;");
}

TEST(Preamble, NeverEndsInsideAConditional) {
  EXPECT_THAT(directivesOf("#if A\n#include <a>\n#endif\n#if B\n#include <b>\nint x;\n#endif\n"),
              ElementsAre("#if A\n#include <a>\n#endif\n"));
}

TEST(Preamble, StopsAtWhatItCannotMove) {
  for (const char* source :
       {"#pragma pack(1)\n#include <a>\n", "#include <a> /* open\n*/\n",
        "// continued \\\n#include <a>\n", "#if __LINE__\n#include <a>\n#endif\n"})
    EXPECT_THAT(directivesOf(source), ElementsAre()) << source;
}

}  // namespace
}  // namespace fatlink::amdgpu
