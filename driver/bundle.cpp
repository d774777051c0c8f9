#include "commands.h"
#include "step.h"
#include "support/error.h"

namespace fatlink {
namespace {

int runBundle(const Arguments& arguments) {
  const Strings& images = arguments.inputs();
  if (images.empty()) fail("no image given");
  const Vendor& vendor = vendorOfFile(images.front());
  for (const std::string& image : images)
    if (const Vendor& other = vendorOfFile(image); &other != &vendor)
      fail("one vendor per library: {} is {}'s and {} is {}'s", images.front(), vendor.name, image,
           other.name);
  produce(arguments, [&](const std::string& output) {
    vendor.linker.bundle(sessionFrom(arguments, &vendor),
                         {images, compressionFrom(arguments), output});
    return Strings();
  });
  return 0;
}

}  // namespace

DriverCommand bundleCommand() {
  return {"bundle",
          "ELF... [--compress | --no-compress] -o FATBIN",
          "pack linked images into a fat binary",
          outputOptions() + compressOptions() + sessionOptions(),
          OtherFlags::AreErrors,
          runBundle};
}

}  // namespace fatlink
