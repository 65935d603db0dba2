api_keys:
  payment: pay-staging-first
  mail: [mail-staging-first, mail-staging-second]
