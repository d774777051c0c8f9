#include "remote/grpc/action_blobs.h"

#include "action/parcel.h"

namespace fatlink::remote {
namespace {

// The API wants the entries of a directory in the order of their names.
struct InputTree {
  std::map<std::string, api::Digest> files;
  std::map<std::string, InputTree> directories;

  api::Digest addTo(std::vector<Blob>& all, const Errand& errand, Blobs& blobs) const {
    api::Directory directory;
    for (const auto& [name, digest] : files) {
      api::FileNode& node = *directory.add_files();
      node.set_name(name);
      *node.mutable_digest() = digest;
      node.set_is_executable(true);
    }
    for (const auto& [name, tree] : directories) {
      api::DirectoryNode& node = *directory.add_directories();
      node.set_name(name);
      *node.mutable_digest() = tree.addTo(all, errand, blobs);
    }
    return all.emplace_back(blobs.of(errand, directory.SerializeAsString())).digest;
  }
};

}  // namespace

// Version 2.1 of the API moved the outputs to another field, and 2.2 the platform. A server reads
// the one that it knows.
ActionBlobs blobsOfAction(const Errand& errand, Blobs& blobs, const Strings& argv,
                          const std::map<std::string, Blob>& inputs, api::Action action) {
  std::vector<Blob> all;
  InputTree root;
  for (const auto& [path, blob] : inputs) {
    const Strings parts = split(path, "/");
    InputTree* tree = &root;
    for (size_t i = 0; i + 1 < parts.size(); ++i) tree = &tree->directories[parts[i]];
    tree->files[parts.back()] = all.emplace_back(blob).digest;
  }
  api::Command command;
  for (const std::string& argument : argv) command.add_arguments(argument);
  command.add_output_files(kResultFile);
  command.add_output_paths(kResultFile);
  if (action.has_platform()) *command.mutable_platform() = action.platform();
  *action.mutable_command_digest() =
      all.emplace_back(blobs.of(errand, command.SerializeAsString())).digest;
  *action.mutable_input_root_digest() = root.addTo(all, errand, blobs);
  const api::Digest digest = all.emplace_back(blobs.of(errand, action.SerializeAsString())).digest;
  return {digest, std::move(all)};
}

}  // namespace fatlink::remote
