# "agentfold mcp dates" serves this on stdio, and "agentfold serve" at /mcp/dates.
instructions: Use these tools for any arithmetic on dates.
tools: "*"
