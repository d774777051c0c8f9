#include "inspect/report.h"

#include <llvm/Support/JSON.h>

#include <algorithm>

#include "inspect/json.h"
#include "support/files.h"
#include "support/installation.h"
#include "support/json.h"

namespace fatlink {
namespace {

constexpr int kCatalogueVersion = 1;

// The part of a specialisation that the page reads.
std::optional<llvm::json::Object> slimSpecialisation(const llvm::json::Value& value) {
  const llvm::json::Object* all = value.getAsObject();
  if (all == nullptr || !all->getString("family") || !all->getString("function") ||
      all->getObject("axes") == nullptr)
    return std::nullopt;
  llvm::json::Object slim;
  for (const char* key : {"family", "function", "axes"}) slim[key] = *all->get(key);
  return slim;
}

llvm::json::Object readCatalogue(const std::string& path) {
  const llvm::json::Value value = parseJson(MappedFile(path).bytes(), path);
  const llvm::json::Object* root = value.getAsObject();
  if (root == nullptr || root->getInteger("version") != kCatalogueVersion ||
      root->getArray("specialisations") == nullptr)
    fail("{}: not a specialisations.json of version {}", path, kCatalogueVersion);
  llvm::json::Array specialisations;
  for (const llvm::json::Value& each : *root->getArray("specialisations")) {
    std::optional<llvm::json::Object> slim = slimSpecialisation(each);
    if (!slim) fail("{}: a specialisation lacks its family, function or axes", path);
    specialisations.push_back(std::move(*slim));
  }
  return llvm::json::Object{{"library", root->getString("library").value_or("").str()},
                            {"specialisations", std::move(specialisations)}};
}

// A batch only includes the sources that it stands for.
Strings membersOfBatch(const std::string& source) {
  Strings members;
  if (!fileName(source).starts_with("batch-") || !isFile(source)) return members;
  for (const std::string& line : trimmedLines(readFile(source)))
    if (const Strings parts = split(line, "\""); parts.size() == 2 && parts[0] == "#include ")
      members.push_back(fileName(parts[1]));
  return members;
}

// In seconds and bytes, from the start of the first step.
llvm::json::Array describeSteps(const std::vector<StepTiming>& steps) {
  llvm::json::Array described;
  if (steps.empty()) return described;
  const int64_t origin =
      std::ranges::min(steps, {}, &StepTiming::startMicroseconds).startMicroseconds;
  for (const StepTiming& step : steps)
    described.push_back(
        llvm::json::Object{{"step", step.step},
                           {"arch", step.arch},
                           {"name", fileName(step.source.empty() ? step.output : step.source)},
                           {"members", llvm::json::Array(membersOfBatch(step.source))},
                           {"start", (step.startMicroseconds - origin) / 1e6},
                           {"wall", step.wallMicroseconds / 1e6},
                           {"cpu", step.cpuMicroseconds / 1e6},
                           {"memory", step.peakKilobytes * 1024}});
  return described;
}

std::string reportData(const Report& report) {
  llvm::json::Array catalogues;
  for (const std::string& path : report.catalogues) catalogues.push_back(readCatalogue(path));
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream out(stream);
  out.object([&] {
    out.attribute("title", report.title);
    out.attribute("fatlink", version());
    out.attribute("catalogues", std::move(catalogues));
    out.attribute("steps", describeSteps(report.steps));
    out.attributeBegin("code");
    out.rawValue(formatJson(report.code, 0));
    out.attributeEnd();
  });
  return text;
}

// Without a "<", no name can end the script element that holds the JSON.
std::string safeInScript(std::string_view json) {
  std::string safe;
  for (const char c : json)
    safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

}  // namespace

// In page.html, {{data}} stands for the data, and any other {{name}} for a file beside it.
std::string formatReport(const Report& report) {
  const std::string frame = readFile(sharedData("page/page.html"));
  std::string page;
  for (llvm::StringRef rest = frame; !rest.empty();) {
    const auto [text, marked] = rest.split("{{");
    const auto [name, after] = marked.split("}}");
    page += text;
    if (name == "data")
      page += safeInScript(reportData(report));
    else if (!name.empty())
      page += readFile(sharedData("page/" + name.str()));
    rest = after;
  }
  return page;
}

}  // namespace fatlink
