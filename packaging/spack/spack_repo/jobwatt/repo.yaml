repo:
  namespace: jobwatt
  api: v2.0
