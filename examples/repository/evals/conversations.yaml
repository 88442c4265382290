# These need a real model:
#   agentfold eval conversations --model openai/gpt-6.2-sol --repeat 5
# They read this agent's own folder, so add it to git first.
env: { REPOSITORY: . }
connect: [files]

cases:
  - name: asks the reader about the code
    input: At what time does the digest run?
    expect:
      calls: delegate_to_reader
      contains: digest.ts
      judge: The agent says that it runs every day at 7:00.

  - name: asks the historian about the past
    input: Which commit added repository.ts?
    expect:
      calls: { tool: listCommits, agent: historian }
      matches: "[0-9a-f]{7}"

  - name: admits what is not there
    input: Which payment provider does the billing module use?
    expect:
      judge: The agent says that it found no billing module, and names no provider.
