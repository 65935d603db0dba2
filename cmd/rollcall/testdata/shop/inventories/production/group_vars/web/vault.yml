api_keys:
  payment: pay-production-first
  mail: [mail-production-first, mail-production-second]
