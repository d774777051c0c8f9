repo:
  namespace: fatlink
  api: v2.2
