#include "cases.h"

#include <cstring>
#include <deque>
#include <stdexcept>

#include "device_memory.h"
#include "reference.h"

namespace check {
namespace {

using Numbers = std::vector<Number>;
using std::to_string;

constexpr size_t kMargin = 64;  // Bytes after an output, which must stay as they were.
constexpr Number kUnwritten = 0x4045000000000000;

// Elements on the device, starting `offset` elements past an aligned address.
class Array {
 public:
  Array(const Reference& reference, const Numbers& numbers, size_t offset, size_t margin = 0)
      : reference_(reference),
        start_(offset * reference.element_size()),
        size_(start_ + numbers.size() * reference.element_size() + margin),
        memory_(size_ + 1) {
    memory_.upload(image(numbers).data(), size_);
  }

  void* data() const { return static_cast<char*>(memory_.data()) + start_; }

  void expect(const Numbers& numbers, const std::string& what) const {
    coll::synchronize();
    std::string got(size_, '\0');
    memory_.download(got.data(), size_);
    const std::string want = image(numbers);
    if (got == want) return;
    size_t at = 0;
    while (got[at] == want[at]) ++at;
    const auto element = (static_cast<ptrdiff_t>(at) - static_cast<ptrdiff_t>(start_)) /
                         static_cast<ptrdiff_t>(reference_.element_size());
    throw std::runtime_error(what + ": element " + to_string(element) + " is wrong");
  }

 private:
  std::string image(const Numbers& numbers) const {
    std::string bytes(size_, '\xa5');
    const size_t size = reference_.element_size();
    for (size_t i = 0; i < numbers.size(); ++i) {
      const uint64_t bits = reference_.encode(numbers[i]);
      std::memcpy(&bytes[start_ + i * size], &bits, size);
    }
    return bytes;
  }

  const Reference& reference_;
  size_t start_;
  size_t size_;
  coll::DeviceMemory memory_;
};

struct CopyCase {
  size_t count;
  std::vector<size_t> source_offsets;
  std::vector<size_t> destination_offsets;  // Empty to write over the first source.
};

void check_copy(const Subject& subject, Reference& reference, const CopyCase& shape) {
  coll::Copy copy{};
  copy.count = shape.count;
  const size_t peers = shape.source_offsets.size();
  Numbers want(shape.count, reference.identity());
  std::deque<Array> sources;
  for (const size_t offset : shape.source_offsets) {
    Numbers numbers(shape.count);
    for (size_t i = 0; i < shape.count; ++i) {
      numbers[i] = reference.sample((sources.size() + i) % peers, peers, i % 2 == 0);
      want[i] = reference.apply(want[i], numbers[i]);
    }
    copy.sources[copy.source_count++] = sources.emplace_back(reference, numbers, offset).data();
  }
  std::deque<Array> outputs;
  for (const size_t offset : shape.destination_offsets) {
    outputs.emplace_back(reference, Numbers(shape.count, kUnwritten), offset, kMargin);
    copy.destinations[copy.destination_count++] = outputs.back().data();
  }
  if (outputs.empty()) copy.destinations[copy.destination_count++] = sources[0].data();

  launch(subject, copy);
  const std::string what = to_string(peers) + " sources of " + to_string(shape.count);
  if (outputs.empty()) sources[0].expect(want, what + ", in place");
  for (const Array& output : outputs) output.expect(want, what);
}

struct RowsCase {
  size_t rows;
  size_t length;
  size_t pitch;
  size_t input_offset;
  size_t output_offset;
};

size_t extent(const RowsCase& shape) {
  return shape.rows == 0 ? 0 : (shape.rows - 1) * shape.pitch + shape.length;
}

Numbers sample_matrix(Reference& reference, const RowsCase& shape, bool by_columns) {
  Numbers matrix(extent(shape), kUnwritten);
  for (size_t r = 0; r < shape.rows; ++r)
    for (size_t c = 0; c < shape.length; ++c)
      matrix[r * shape.pitch + c] = by_columns ? reference.sample(r, shape.rows, c % 2 == 0)
                                               : reference.sample(c, shape.length, r % 2 == 0);
  return matrix;
}

Numbers initial_output(Family family, Reference& reference, const RowsCase& shape) {
  Numbers output(family == Family::kScan     ? extent(shape)
                 : family == Family::kReduce ? shape.rows
                                             : shape.length,
                 kUnwritten);
  if (family == Family::kAccumulate)
    for (size_t c = 0; c < shape.length; ++c) output[c] = reference.sample(c, shape.length, true);
  return output;
}

Numbers expected_output(Family family, const Reference& reference, const RowsCase& shape,
                        const Numbers& matrix, Numbers output) {
  for (size_t r = 0; r < shape.rows; ++r) {
    Number total = reference.identity();
    for (size_t c = 0; c < shape.length; ++c) {
      const size_t at = r * shape.pitch + c;
      total = reference.apply(total, matrix[at]);
      if (family == Family::kScan) output[at] = total;
      if (family == Family::kAccumulate) output[c] = reference.apply(output[c], matrix[at]);
    }
    if (family == Family::kReduce) output[r] = total;
  }
  return output;
}

void check_rows(const Subject& subject, Reference& reference, const RowsCase& shape) {
  const Numbers matrix = sample_matrix(reference, shape, subject.family == Family::kAccumulate);
  const Numbers before = initial_output(subject.family, reference, shape);
  const Array input(reference, matrix, shape.input_offset);
  const Array output(reference, before, shape.output_offset, kMargin);
  launch(subject, coll::Rows{input.data(), output.data(), shape.rows, shape.length, shape.pitch});
  output.expect(expected_output(subject.family, reference, shape, matrix, before),
                to_string(shape.rows) + " rows of " + to_string(shape.length));
}

// `pack` is the number of elements in 16 bytes. The widest tile is 1,024 packs.
std::vector<CopyCase> copy_cases(size_t pack, bool small) {
  std::vector<CopyCase> cases = {{1100 * pack + 3, {1, 1}, {1, 1}},
                                 {2101, {0, 1, 3}, {2}},
                                 {300 * pack + 1, {1, 1 + pack / 2, 1, 1}, {1}}};
  if (small) return cases;
  for (const size_t count : {size_t{0}, size_t{1}, pack + 1, 1024 * pack, 2400 * pack + 5})
    cases.insert(cases.end(), {{count, {0}, {0}}, {count, {3, 3, 3}, {}}, {count, {1, 2}, {0, 3}}});
  for (const size_t apart : {size_t{0}, pack / 2, size_t{1}})
    for (size_t sources = 1; sources <= 4; ++sources)
      cases.push_back({1030 * pack + 7, std::vector<size_t>(sources, 1), {1 + apart}});
  cases.push_back({4099, {0, 1, 2, 3, 4, 5, 6, 7}, {7, 6, 5, 4, 3, 2, 1, 0}});
  return cases;
}

std::vector<RowsCase> row_cases(size_t pack, bool small) {
  const size_t wide = 1100 * pack + 3;
  std::vector<RowsCase> cases = {{17, 15, 17, 1, 1},
                                 {5, 40 * pack + 1, 41 * pack + 1, 1, 1},
                                 {2, wide, wide, 1, 1},
                                 {2, 531, 531, 0, 1}};
  if (small) return cases;
  // Larger groups of threads take over after 16 and 128 packs.
  for (const size_t length :
       {size_t{0}, size_t{1}, 16 * pack, 16 * pack + 1, 128 * pack, 128 * pack + 1})
    cases.insert(cases.end(), {{11, length, length + 1, 0, 0}, {3, length, length, 3, 0}});
  cases.insert(cases.end(), {{0, 5, 5, 0, 0},
                             {33001, 3, 3, 1, 1},
                             {2, 2048 * pack, 2048 * pack, 0, 0},
                             {3, 2500 * pack + 1, 2500 * pack + 2, 2, 1}});
  return cases;
}

std::vector<RowsCase> column_cases(size_t pack, bool small) {
  std::vector<RowsCase> cases = {{131, 2 * pack + 1, 3 * pack, 1, 1}, {11, 67, 67, 0, 3}};
  if (small) return cases;
  cases.insert(cases.end(), {{0, 5, 5, 0, 0},
                             {5, 0, 5, 0, 0},
                             {1, 1, 1, 1, 1},
                             {301, 64 * pack, 64 * pack, 0, 0},
                             {257, 70 * pack + 1, 71 * pack, 3, 0},
                             {3, 70001, 70003, 1, 2}});
  return cases;
}

}  // namespace

void check_subject(const Subject& subject, bool small) {
  Reference reference(subject.variant);
  const size_t pack = 16 / reference.element_size();
  if (subject.family == Family::kCopy) {
    for (const CopyCase& shape : copy_cases(pack, small)) check_copy(subject, reference, shape);
    return;
  }
  const auto cases = subject.family == Family::kAccumulate ? column_cases : row_cases;
  for (const RowsCase& shape : cases(pack, small)) check_rows(subject, reference, shape);
}

}  // namespace check
