#include <llvm/BinaryFormat/ELF.h>
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Support/Endian.h>

#include "commands.h"
#include "step.h"
#include "support/archive.h"
#include "support/error.h"
#include "support/files.h"

namespace fatlink {
namespace {

bool isHostObject(const std::string& path) {
  const MappedFile file(path);
  if (llvm::identify_magic(file.bytes()) != llvm::file_magic::elf_relocatable ||
      file.bytes().size() < sizeof(llvm::ELF::Elf64_Ehdr))
    return false;
  const uint16_t machine = llvm::support::endian::read16le(
      file.bytes().data() + offsetof(llvm::ELF::Elf64_Ehdr, e_machine));
  return machine != llvm::ELF::EM_AMDGPU && machine != llvm::ELF::EM_CUDA;
}

// Host objects go into the output. Archives stay with the program's own link, and are only read
// for what their members will want registered.
Strings objectsToMerge(const Strings& inputs) {
  Strings objects;
  for (const std::string& input : inputs) {
    if (isHostObject(input))
      objects.push_back(input);
    else if (!isArchive(MappedFile(input).bytes()))
      fail("{}: neither a host object nor an archive", input);
  }
  return objects;
}

int runEmbed(const Arguments& arguments) {
  if (arguments.inputs().empty()) fail("no fat binary given");
  const Session session = sessionFrom(arguments);
  const TempDir temp(session.keepTemps);
  EmbedJob job{arguments.inputs().front(),
               Strings(arguments.inputs().begin() + 1, arguments.inputs().end()), temp.path()};
  for (const std::string& input : arguments.values("--linked"))
    if (isHostObject(input) || isArchive(MappedFile(input).bytes())) job.inputs.push_back(input);

  const Vendor& vendor = vendorOfFile(job.fatBinary);
  produce(arguments, [&](const std::string& output) {
    Strings objects = objectsToMerge(job.inputs);
    append(objects, vendor.embed(session, job));
    writeFile(temp.file("objects"), formatResponseFile(objects));
    const std::string joined = temp.file("joined.o");  // lld cannot write to a path with a % in it.
    session.run({{vendor.hostLinker(session), "-r", "@" + temp.file("objects"), "-o", joined}},
                "join the host objects");
    if (!session.dryRun) copyFile(joined, output);
    return Strings();
  });
  return 0;
}

}  // namespace

DriverCommand embedCommand() {
  const Options own{{"--linked", "FILE", "an input of the device link that may have a host half"}};
  return {"embed",
          "FATBIN [HOST.o|ARCHIVE...] -o OBJECT",
          "join host objects and a fat binary into one object that registers itself",
          outputOptions() + own + sessionOptions(),
          OtherFlags::AreErrors,
          runEmbed};
}

}  // namespace fatlink
