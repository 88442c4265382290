description: Date arithmetic for MCP clients
# Serving the tools needs no model. This one is for trying them in "agentfold chat".
model: mock
