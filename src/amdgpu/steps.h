// The steps of an AMD build, each in a file of its name. vendor.h states their contracts.
#pragma once

#include "vendor.h"

namespace fatlink::amdgpu {

Strings compile(const Session&, const CompileJob&);
Strings host(const Session&, const HostJob&);
void link(const Session&, const LinkJob&);
void bundle(const Session&, const BundleJob&);
Strings embed(const Session&, const EmbedJob&);

const Vendor& vendor();

}  // namespace fatlink::amdgpu
