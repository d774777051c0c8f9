#include "viewing.h"

#include "inspect/reading.h"
#include "support/error.h"

namespace fatlink {

Options viewingOptions() {
  return {{"--arch", "LIST", "only these architectures"},
          {"--kernel", "PATTERN", "only names that contain it; * and ? are wildcards; may repeat"},
          {"--block-size", "N", "work out occupancy for blocks of N threads"},
          {"--dynamic-shared", "BYTES", "and with this much dynamic shared memory"}};
}

Launch launchFrom(const Arguments& arguments) {
  return {arguments.number("--block-size", 1, 1024),
          arguments.number("--dynamic-shared", 0, 1 << 30).value_or(0)};
}

std::vector<Image> imagesFrom(const Arguments& arguments) {
  if (arguments.inputs().empty()) fail("no file given");
  std::vector<Image> images;
  for (const std::string& path : arguments.inputs())
    for (Image& image : readImagesOf(path, launchFrom(arguments)))
      images.push_back(std::move(image));
  std::set<std::string> present;
  for (const Image& image : images) present.insert(image.arch);
  const std::set<std::string> archs = chooseArchs(present, arguments.values("--arch"));
  std::erase_if(images, [&](const Image& image) { return !archs.contains(image.arch); });
  return images;
}

}  // namespace fatlink
