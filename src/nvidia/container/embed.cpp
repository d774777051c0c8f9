// Writes the objects that hold a fat binary and register it with the CUDA runtime.
//
// At start-up each host half calls __cudaRegisterLinkedBinary<module id> with a callback that
// registers its kernels and variables. The generated code defines those functions. When the last
// half has called, it registers the fat binary and runs the callbacks. The definitions are weak, so
// that two libraries can use one third-party archive: each waits only for the halves whose
// definition it won.
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>

#include "elf/writer.h"
#include "nvidia/container/fat_binary.h"
#include "nvidia/container/missing_kernels.h"
#include "nvidia/link/host_archives.h"
#include "nvidia/nvcc.h"
#include "nvidia/steps.h"
#include "support/archive.h"
#include "support/argv.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink::nvidia {
namespace {

constexpr std::string_view kRegistration = R"(
typedef void Callback(void**);
typedef void Arrive(Callback*, void*, void*, void*);
extern void** __cudaRegisterFatBinary(const void*);
extern void __cudaRegisterFatBinaryEnd(void**);
extern void __cudaUnregisterFatBinary(void**);
extern int atexit(void (*)(void));

extern const char IMAGE[] __attribute__((visibility("hidden")));
static const char* relocatable[] = {RELOCATABLE 0};
static const struct {
  int magic, version;
  const char* linked;
  const char** relocatable;
} wrapper __attribute__((used, aligned(8), section(".nvFatBinSegment"))) = {
    0x466243b1, 2, IMAGE, relocatable};

static Arrive arrive;
static void ignore(Callback* callback, void* a, void* b, void* c) {}

#define DONE(id) \
  static const char done##id[] __attribute__((used, aligned(1), section("__nv_module_id"))) = "def " #id;
#define WAIT_FOR(id) DONE(id) \
  Arrive __cudaRegisterLinkedBinary##id __attribute__((weak, alias("arrive"), visibility("hidden")));
#define IGNORE(id) DONE(id) \
  Arrive __cudaRegisterLinkedBinary##id __attribute__((weak, alias("ignore")));
#define PULL(id) \
  extern const char __fatbinwrap##id[]; \
  static const char* pull##id __attribute__((used)) = __fatbinwrap##id;
#define ADDRESS(id) __cudaRegisterLinkedBinary##id,
AWAITED(WAIT_FOR) IGNORED(IGNORE) PULLED(PULL)

static Arrive* volatile awaited[] = {AWAITED(ADDRESS) 0};
static Callback* callbacks[sizeof awaited / sizeof *awaited];
static unsigned arrived, expected;
static void** handle;

static void unregister(void) { __cudaUnregisterFatBinary(handle); }

static void arrive(Callback* callback, void* a, void* b, void* c) {
  if (arrived == 0)
    for (unsigned i = 0; awaited[i]; ++i) expected += awaited[i] == arrive;
  callbacks[arrived++] = callback;
  if (arrived != expected) return;
  handle = __cudaRegisterFatBinary(&wrapper);
  atexit(unregister);
  for (unsigned i = 0; i < arrived; ++i) callbacks[i](handle);
  __cudaRegisterFatBinaryEnd(handle);
}
)";

// Module ids.
struct HostHalves {
  Strings awaited;  // Sure to be in the program.
  Strings pulled;   // Those of the awaited that are archive members, and must be made so.
  Strings ignored;  // Members with nothing to register, which the program may or may not link.
  HostKernels kernels;
};

bool registersSomething(const HostObject& elf) {
  return std::ranges::any_of(elf.undefined(), [](std::string_view symbol) {
    return symbol == "__cudaRegisterFunction" || symbol == "__cudaRegisterVar" ||
           symbol == "__cudaRegisterManagedVar";
  });
}

void addHalves(HostHalves& halves, const std::string& name, const Bytes& bytes, bool member) {
  if (!isHostObject(bytes)) return;
  const HostObject elf = readElf(name, bytes);
  const Strings symbols = symbolsLike(elf.undefined(), kRegisterFunction);
  for (const std::string& id : valuesAfter(symbols, kRegisterFunction)) {
    if (!isWord(id)) fail("{}: damaged: '{}' is no module id", name, id);
    if (contains(halves.awaited, id) || contains(halves.ignored, id)) continue;
    const bool awaited = !member || registersSomething(elf);
    (awaited ? halves.awaited : halves.ignored).push_back(id);
    if (awaited) halves.kernels.add(elf);
    if (awaited && member) halves.pulled.push_back(id);
  }
}

HostHalves findHostHalves(const Strings& inputs) {
  HostHalves halves;
  for (const std::string& path : withoutDeviceRuntime(inputs)) {
    const MappedFile file(path);
    addHalves(halves, path, file.bytes(), false);
    if (!isArchive(file.bytes())) continue;
    const std::vector<ArchiveMember> members = readArchive(path, file.bytes());
    if (hasOwnImage(members)) continue;
    for (const ArchiveMember& member : members) addHalves(halves, member.name, member.bytes, true);
  }
  return halves;
}

std::string listMacro(std::string_view name, const Strings& ids) {
  std::string text = format("#define {}(each)", name);
  for (const std::string& id : ids) text += format(" each({})", id);
  return text + "\n";
}

std::string registrationSource(const std::string& symbol, const std::vector<Container>& containers,
                               const HostHalves& halves) {
  std::string text = format("#define IMAGE {}\n#define RELOCATABLE", symbol);
  for (size_t i = 1; i < containers.size(); ++i)
    text += format(" IMAGE + {},", containers[i].bytes.data() - containers[0].bytes.data());
  return text + "\n" + listMacro("AWAITED", halves.awaited) + listMacro("IGNORED", halves.ignored) +
         listMacro("PULLED", halves.pulled) + std::string(kRegistration);
}

}  // namespace

Strings embed(const Session& session, const EmbedJob& job) {
  const MappedFile file(job.fatBinary);
  if (!isFatBinary(file.bytes()))
    fail("{}: not a fat binary\n  embed takes what 'fatlink bundle' writes", job.fatBinary);
  const std::vector<Container> containers = readContainers(file.bytes(), job.fatBinary);
  const HostHalves halves = findHostHalves(job.inputs);
  warnOfMissingKernels(halves.kernels, containers, job.fatBinary);
  const uint64_t contents = llvm::xxh3_64bits(llvm::StringRef(file.bytes()));
  const std::string symbol =
      "__fatlink_image_" + hashOf({std::to_string(contents), join(halves.awaited, " ")});

  const std::string source = job.scratch + "/registration.c";
  const std::string registration = job.scratch + "/registration.o";
  writeFile(source, registrationSource(symbol, containers, halves));
  const std::string compiler = session.toolchain().hostCompiler;
  session.runTool({{compiler, "-x", "c", "-c", "-O1", "-fPIC", "-w", source, "-o", registration}},
                  "compile the registration code");

  // The host compiler may be a cross compiler.
  const uint16_t machine =
      session.dryRun ? ownMachine() : elfHeaderOf(MappedFile(registration).bytes()).machine;
  const std::string image = job.scratch + "/image.o";
  ElfObject object = hostObjectHolding(file.bytes(), ".nv_fatbin", 8, machine);
  object.define(symbol, 1);
  writeElfObject(image, object);
  return {registration, image};
}

}  // namespace fatlink::nvidia
