#include <gtest/gtest.h>
#include <zstd.h>

#include <filesystem>

#include "store/entry.h"
#include "store/footprint.h"
#include "store/source_scan.h"
#include "support/files.h"
#include "support/wrappers.h"

namespace fatlink {
namespace {

// What a writer of the cache could make: any frame, with a right checksum.
std::string forged(const std::string& frame) {
  return hashOfBytes("key" + hashOfBytes(frame)) + frame;
}

std::string frameOf(const std::string& body) {
  std::string frame(ZSTD_compressBound(body.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), body.data(), body.size(), 1));
  return frame;
}

TEST(Entry, IsReadOnlyUnderItsKeyAndWithinTheLimit) {
  EXPECT_EQ(unpackEntry("key", forged(frameOf("1:a0:"))), (Strings{"a", ""}));
  EXPECT_FALSE(unpackEntry("other", packEntry("key", {"a"})));
  for (const char* body : {"5:a", "a", "1a", "99999999999999999999999:"})
    EXPECT_FALSE(unpackEntry("key", forged(frameOf(body)))) << body;

  // A frame's header with a size of eight bytes, and then blocks that each repeat one byte.
  const auto bomb = [](uint64_t claimed) {
    std::string frame("\x28\xb5\x2f\xfd\xc0\x58", 6);
    frame.append(reinterpret_cast<const char*>(&claimed), sizeof claimed);
    for (int block = 0; block < 20'000; ++block) frame.append("\x02\x00\x10x", 4);
    return forged(frame + std::string("\x01\x00\x00", 3));
  };
  EXPECT_FALSE(isEntryOf("key", bomb(uint64_t{20'000} << 17)));
  EXPECT_TRUE(isEntryOf("key", bomb(100)));
  EXPECT_FALSE(unpackEntry("key", bomb(100)));
}

TEST(Places, AreTheOutermostDirectoriesThatNothingElseMentions) {
  const Places places({"/a/src/x", "/a/src/", "/a/srcs", "relative", "/b c", "/fixed"},
                      "-DP=/fixed/p");
  EXPECT_EQ(places.all(), (Strings{"/a/src", "/a/srcs"}));
  const Places others({"/1", "/2"}, "");
  EXPECT_EQ(others.show(places.hide("/a/srcs/x.h")), "/2/x.h");
  EXPECT_EQ(others.show(places.hideInText("/a/src/x:1 \33[1m/a/srcs/y /usr/a/src/z /a/src2")),
            "/1/x:1 \33[1m/2/y /usr/a/src/z /a/src2");
}

TEST(Footprint, OfAnyTextDoesNotHold) {
  const Places places({}, "");
  for (const char* text :
       {"", "file  /missing\nfound x -", "file x /dev/zero\n", "same x y\n", "found"})
    EXPECT_FALSE(Footprints(places, {}).holds(text)) << text;
}

TEST(SourceScan, FindsIncludesAfterLiteralsThatLookLikeComments) {
  const TempDir temp(/*keep=*/false);
  writeFile(temp.file("a.h"),
            "char c = '\"'; auto s = \"/*\";\n#include <one>\nauto r = R\"x(\n/* )\" )x\";\n"
            "%: include_next /* here */ \"two\"\n// #include <none>\n");
  EXPECT_EQ(lookupsOf({temp.file("a.h")}, {}).included, (Strings{"one", "two"}));
}

TEST(Wrapper, IsPlainOnlyIfItAddsFixedArguments) {
  const TempDir temp(/*keep=*/false);
  const auto isPlain = [&](const std::string& body) {
    writeFile(temp.file("cc"), "#!/bin/sh\n" + body + "\n");
    std::filesystem::permissions(temp.file("cc"), std::filesystem::perms::owner_all);
    return isPlainDriver(temp.file("cc"));
  };
  EXPECT_TRUE(isPlain("# Ours.\nexec g++ '-DA=b c' \"$@\""));
  for (const char* body : {"exec g++ $FLAGS \"$@\"", "exec g++ `cat f` \"$@\"", "g++ \"$@\"",
                           "cd /\nexec g++ \"$@\"", "exec env g++ \"$@\"", "exec g++ -I* \"$@\""})
    EXPECT_FALSE(isPlain(body)) << body;
}

}  // namespace
}  // namespace fatlink
