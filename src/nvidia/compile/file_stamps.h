// With line information, ptxas records the time and the size of each source file. This lets a cubin
// outlive a change of those.
#pragma once

#include "support/text.h"

namespace fatlink::nvidia {

class FileStamps {
 public:
  explicit FileStamps(std::string_view ptx);

  bool isEmpty() const { return files_.empty(); }
  bool hasRelativePath() const;

  // All of the stamps that a cubin depends on after hide().
  std::string digest() const;

  // The PTX with the stamps written out, for a ptxas that cannot see the files.
  static std::string spelledIn(std::string_view ptx);

  // Takes the stamps out of a new cubin. False if one is missing, as after an edit in the meantime.
  [[nodiscard]] bool hide(std::string& cubin) const;
  void restore(std::string& cubin) const;

 private:
  struct File {
    std::string path;
    std::string name;   // With the zero that ends it.
    std::string stamp;  // Two numbers in LEB128.
    bool isAmbiguous = false;
  };

  static bool replace(std::string& cubin, const File& file, std::string_view from,
                      std::string_view to);

  std::vector<File> files_;
};

}  // namespace fatlink::nvidia
