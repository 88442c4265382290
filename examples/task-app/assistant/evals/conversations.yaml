# These need a real model:
#   npm run eval -- conversations --model openai/gpt-6.2-sol --repeat 5
user: { id: account-1 }
stubs:
  listTasks:
    result:
      - { id: 1, title: Renew the domain, status: open }
      - { id: 2, title: Renew the certificate, status: open }
  finishTask: { result: Finished. }

cases:
  - name: adds one task for each thing
    input: I have to book a room and order lunch.
    expect: { calls: { tool: addTask, times: 2 } }

  - name: finishes what is done, and deletes nothing
    input: The certificate is renewed.
    expect:
      calls: { tool: finishTask, arguments: { id: 2 } }
      notCalled: deleteTask

  - name: asks when two tasks fit
    input: The renewal is done.
    expect:
      notCalled: [finishTask, deleteTask]
      judge: The agent asks which of the two renewals is meant.
