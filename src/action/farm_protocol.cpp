#include "action/farm_protocol.h"

namespace fatlink {

Strings FarmRequest::fields() && {
  Strings all{step, subject, isFresh ? "fresh" : "", packList(argv)};
  all.push_back(std::move(parcel));
  for (const auto& [name, path] : files) append(all, {name, path});
  return all;
}

FarmRequest FarmRequest::ofFields(Strings fields) {
  FarmRequest request{fields.at(0), fields.at(1), !fields.at(2).empty(),
                      unpackList(fields.at(3)).value_or(Strings())};
  request.parcel = std::move(fields.at(4));
  for (size_t i = 5; i + 1 < fields.size(); i += 2) request.files[fields[i]] = fields[i + 1];
  return request;
}

Strings FarmReply::fields() && {
  Strings all{std::to_string(kind), "", worker, warns ? "warns" : "", std::to_string(lane)};
  all[1] = std::move(text);
  return all;
}

FarmReply FarmReply::ofFields(Strings fields) {
  return {static_cast<Kind>(std::stoi(fields.at(0))), std::move(fields.at(1)), fields.at(2),
          !fields.at(3).empty(), std::stoull(fields.at(4))};
}

}  // namespace fatlink
