// The one way from a source to its object, for the launcher, `fatlink build` and CMake alike.
#pragma once

#include <cstdint>

#include "action/session.h"
#include "compile/code/reached_code.h"
#include "core/search_path.h"

namespace fatlink {

enum class Emit : uint8_t { Object, Ir, Assembly, Preprocessed };

enum class Compression : uint8_t { Default, All, None };  // The default is the compiler's own.

// What the preprocessor has made of a source, without a message.
struct Preprocessed {
  std::vector<Bytes> texts;  // One for each half.
  FrontEndHabits habits;
  Strings listed;  // The files in its depfiles, if it has written any.
  SearchPath search;
  // Mends a stored output in which the checksums of sources have been replaced.
  std::function<void(std::string&)> reseal;
};

struct CompileRequest {
  enum class Part : uint8_t {
    Command,  // All that the compiler's own command line asks for.
    Object,   // A library's source, into a host object that holds its device code.
    Device,   // One architecture's half of a library's source.
    Host,     // Its host half, for all architectures.
  };

  Part part = Part::Command;
  std::string source;
  Flags flags;         // A command's include those in its response files.
  std::string output;  // A command's is final. The caller renames any other on success.

  // A command's whole line after the compiler's name, with one source.
  Strings arguments;
  // The arguments that the source's id is to follow from. They differ from `arguments` in a compile
  // that stands for another, such as that of `fatlink verify`.
  Strings identity;

  // The rest is for a library's source.
  std::string unitId;       // 16 hexadecimal digits, which all of its halves share.
  Strings archs;            // In their canonical form. A listing is of the first.
  std::string destination;  // The output's final name, after which side files are named.
  Emit emit = Emit::Object;
  std::optional<unsigned> maxThreads;
  std::string wrapperKernels;  // A glob for kernels that only lend their launch bounds.
  bool lto = false;
  bool precompile = true;    // May share a precompiled header through the session's workDir.
  bool relocatable = false;  // Otherwise an object's device code is a whole program.
  Compression compression = Compression::Default;

  // If it is set, a splitter may offer its preprocessor's work. On true, the outputs have been
  // written from the cache, and the splitter returns at once.
  std::function<bool(const Preprocessed&)> skips;
  // Whether an earlier compile has made that offer. If none has, it only serves later compiles.
  bool wasOffered = false;

  // Completes "cannot ...", as in "compile a.cu for gfx942".
  std::string task() const;
};

struct Depfile {
  std::string path;  // Empty if there is none.
  std::string text;

  bool operator==(const Depfile&) const = default;
};

// Where the result of a compile has come from, and what of that it holds.
struct Provenance {
  Strings files;  // All that it read, but the toolchain's programs.
  SearchPath search;
  bool holdsPaths = false;      // As debug information does.
  bool holdsDirectory = false;  // The working directory.
  bool holdsTimes = false;
  bool holdsRealPath = false;  // An id that is made from the source's real path.
  bool holdsCommand = false;   // The command line, or an id that is made from it.
  bool holdsCounts = false;    // A name with a number that counts unused declarations too.

  // The rest is for a command. The output is as it was before it got an id of its own in the place
  // of `sharedId`, if that is not empty.
  std::string output;
  std::string sharedId;
  Depfile depfile;
};

struct Compiled : Outcome {
  Strings dependencies;         // The files that a library's source read.
  bool needsOtherFile = false;  // It has failed for want of a device symbol.
  bool isSkipped = false;       // The request's `skips` has written the outputs.
  std::optional<Provenance> provenance;
};

// A vendor's splitter turns a request into actions, and puts their results together. It prints no
// message of a tool. For a command it leaves the files that the compiler would, or throws.
using Split = Compiled (*)(const Session&, const CompileRequest&);

// The rest lets a stored result stand for a command.
struct Splitter {
  Split split;
  const FlagTable& (*flagTable)();
  // What the compiler's driver gets from a wrapper for this command.
  Answer (*askBehindWrapper)(const Session&, const CompileRequest&);
  // What the compiler would write for a command with these flags that has read these files.
  Depfile (*depfileOf)(const CompileRequest&, const Flags&, const Strings& files);
  // The output with an id of the command's own in the place of `sharedId`, wherever a link sees it.
  std::string (*withOwnId)(const CompileRequest&, std::string output, const std::string& sharedId);
};

// Compiles a library's source and prints the messages. Returns the files that the result depends
// on, the source first. Throws if the compile fails.
Strings compileUnit(const Splitter& splitter, const Session& session,
                    const CompileRequest& request);

// For a Part::Object, which a vendor turns into these arguments of its compiler. The compiler runs
// them itself if they cannot be split.
Compiled compileAsCommand(Split split, const Session& session, CompileRequest request,
                          const FlagTable& table, const Strings& arguments);

}  // namespace fatlink
