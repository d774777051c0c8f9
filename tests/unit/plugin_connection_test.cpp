#include "amdgpu/compile/plugin_connection.h"

#include <gmock/gmock.h>

namespace fatlink::amdgpu {
namespace {

// A shell stands for the compiler, and gives this answer to one request.
llvm::json::Object askForSymbols(const std::string& answer) {
  const TempDir store(/*keep=*/false);
  const Session session{std::async([] { return Toolchain(); }),
                        std::make_shared<ActionCache>(std::make_unique<Store>(store.path()))};
  const char* script =
      R"(cd "${2#*=}"; printf ! >answers; head -c 1 <requests; echo "$0" >answer; printf ! >answers)";
  llvm::json::Object taken;
  talkToPlugin(session, {{{"sh", "-c", script, answer}}},
               [&](PluginConnection& connection) { taken = connection.ask("declared", nullptr); });
  return taken;
}

auto failsWith(const char* words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

TEST(PluginConnection, TakesOnlyAnAnswerOfTheRightShape) {
  EXPECT_EQ(askForSymbols(R"({"symbols": ["a", "b"]})").getArray("symbols")->size(), 2);
  for (const char* answer : {"{}", "[]", R"({"symbols": [1]})", R"({"symbols": [], "more": 1})"})
    EXPECT_THAT([&] { askForSymbols(answer); }, failsWith("'declared' is malformed"));
  EXPECT_THAT([] { askForSymbols(R"({"error": "no room"})"); }, failsWith("no room"));
}

}  // namespace
}  // namespace fatlink::amdgpu
