name: desk
model: local/first
fallback: [local/second]
contextWindow: 12000
providers:
  local: { type: openai-compatible, baseUrl: "${env.OUTSIDE_URL}/v1" }
tools: [ask_user, read_file, write_file, run_code, run_command, search_sessions, hand_over]
toolOptions:
  hand_over: { to: [helpdesk], timeout: 1d }
notes: true
routines: { perUser: 1000, minInterval: 1s }
userSecrets: [CARRIER_KEY]
mcpServers:
  - { name: supplier, command: [node, supplier.mjs], connectTimeout: 1m }
# The timeout is short so that a silent provider is given up within a job.
limits: { modelTimeout: 4s, retries: 1, requestsPerMinute: 10000000 }
