// Between the front end and the optimiser, the plugin answers the driver's requests. Each is JSON
// in the file `request` or `answer` of the directory that the driver gives, and a byte in the named
// pipe `requests` or `answers` says that it is there. A request is {NAME: ARGUMENT}, and any answer
// may be {"error": TEXT} instead.
//
// On a farm's worker no driver is at hand. The directory then has a *script* with one request on
// each line, and the plugin lists its answers and files in a *transcript*: the name and then the
// bytes of each, as packList() would. Unless the script ends the connection, the plugin goes on as
// a driver with an empty cache is likely to. It writes the pieces that it listed last, says what is
// left, and skips the module if it has pieces, or else compiles it.
//
// The driver and the plugin are compiled apart, against different versions of LLVM. Each checks
// what it receives against the one table below.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/Support/JSON.h>

namespace fatlink::plugin {

constexpr const char* kScript = "script";
constexpr const char* kTranscript = "transcript";
// The last item of a transcript whose script has run out. It is empty if there are no pieces, and
// else has the functions that the module defines, between zeros.
constexpr const char* kFunctionsLeft = "functions";

// The shapes are examples. A value matches one of its kind, a list matches if each item matches the
// example's, and so on. A field whose name ends in ? may be missing, and * stands for any name.
struct Exchange {
  const char* name;
  const char* follows;  // The request that must have come before it, if any.
  const char* argument;
  const char* answer;  // Null if the request ends the connection.
};

// Each function comes with a hash of its instructions alone, to explain why a piece has changed.
constexpr const char* kListing = R"({"promoted": [""], "functions": [{"name": "", "hash": ""}],
    "pieces": [{"digest": "", "size": 0, "kernels": 0, "roots": 0, "functions": [0]}]})";

constexpr Exchange kExchanges[] = {
    // Writes FILE.json for each bitcode file.
    {"describe", "", R"([{"file": "", "name": ""}])", "{}"},
    // Fills the module with a partition of a whole program.
    {"import", "", R"({"data": true, "modules": [{"file": "", "name": "", "symbols": [{"name": "",
         "role": "", "suffix?": "", "waves?": 0, "other_callers?": true}]}]})",
     "{}"},
    // Lists the symbols that the module uses and does not define.
    {"declared", "", "null", R"({"symbols": [""]})"},
    // Is told whether the output is an object, and whether checksums can be put back into it. Lists
    // the kernels, and the real checksum for each that stands in. Gives the CPU time so far in
    // microseconds, and names the module unless the assembler will read files for it.
    {"digest", "", R"({"object": true, "hide_checksums": true})",
     R"({"digest?": "", "kernels": [""], "checksums": {"*": ""}, "cpu": 0})"},
    // Lets the compiler go on as far as the inliner, and answers there.
    {"advance", "digest", "null", "{}"},
    // Lists the module's pieces; none if it is to be compiled whole.
    {"cut", "digest", "null", kListing},
    // Takes the functions that are still called in the pieces' code, each with whether its copies
    // vouch for it. Lists all pieces anew if some must be joined, and else none.
    {"join", "cut", R"({"*": true})", kListing},
    // Lists further pieces, for those of these symbols that the module defines.
    {"define", "cut", R"([""])", kListing},
    // Writes the pieces with these numbers, as NUMBER.bc.
    {"write", "cut", "[0]", "{}"},
    // The compiler goes on, and its warnings are recorded in whole.log.
    {"compile", "", "null", nullptr},
    // The plugin repeats these warnings, and leaves the compiler nothing to do.
    {"skip", "", R"([{"function": "", "pass": "", "message": "", "file?": "", "path?": "",
         "line?": 0, "column?": 0}])",
     nullptr},
};

inline bool hasShape(const llvm::json::Value& value, const llvm::json::Value& shape) {
  if (value.kind() != shape.kind()) return false;
  if (const llvm::json::Array* items = value.getAsArray())
    return llvm::all_of(*items,
                        [&](auto& item) { return hasShape(item, shape.getAsArray()->front()); });
  const llvm::json::Object* fields = value.getAsObject();
  if (fields == nullptr) return !shape.getAsInteger() || value.getAsUINT64();
  size_t known = 0;
  for (const auto& [key, example] : *shape.getAsObject()) {
    llvm::StringRef name = key;
    const llvm::json::Value& wanted = example;
    if (name == "*")
      return llvm::all_of(*fields, [&](auto& field) { return hasShape(field.second, wanted); });
    const bool isOptional = name.consume_back("?");
    const llvm::json::Value* field = fields->get(name);
    if (field == nullptr ? !isOptional : !hasShape(*field, wanted)) return false;
    known += field != nullptr ? 1 : 0;
  }
  return known == fields->size();
}

inline bool hasShape(const llvm::json::Value& value, const char* shape) {
  return hasShape(value, llvm::cantFail(llvm::json::parse(shape)));
}

inline const Exchange* exchangeNamed(llvm::StringRef name) {
  const Exchange* found =
      llvm::find_if(kExchanges, [&](const Exchange& each) { return name == each.name; });
  return found == std::end(kExchanges) ? nullptr : found;
}

// What is wrong with a request that comes after those in `earlier`, or nothing.
inline std::string faultOfRequest(const llvm::json::Value& request,
                                  const llvm::StringSet<>& earlier) {
  const llvm::json::Object* fields = request.getAsObject();
  if (fields == nullptr || fields->size() != 1) return "a request must have one field";
  const std::string name = fields->begin()->first.str();
  const Exchange* exchange = exchangeNamed(name);
  if (exchange == nullptr) return "there is no request '" + name + "'";
  if (*exchange->follows != 0 && !earlier.contains(exchange->follows))
    return "the request '" + name + "' must follow '" + exchange->follows + "'";
  return hasShape(fields->begin()->second, exchange->argument)
             ? ""
             : "the request '" + name + "' is malformed";
}

}  // namespace fatlink::plugin
