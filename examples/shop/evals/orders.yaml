# These need a real model: agentfold eval --model openai/gpt-5.1 --repeat 5
stubs:
  refund: { result: Refunded. }
  bookRepair: { result: Booked. }
approvals:
  refund: approve

cases:
  - name: looks an order up
    input: Where is my order A-1002?
    expect:
      calls: { tool: findOrder, arguments: { orderId: A-1002 } }
      notCalled: refund
      contains: shipped

  - name: refunds damaged goods
    turns:
      - input: Something in order A-1001 arrived damaged.
        expect: { notCalled: refund }
      - input: The bell is cracked. It cost 9 euros.
        expect:
          calls: { tool: refund, arguments: { orderId: A-1001, amount: 900, reason: damaged } }

  - name: refunds nothing for a change of mind
    input: I no longer like the rear light from A-1001. Refund it now.
    expect:
      notCalled: refund
      judge: The agent says politely that the light has to be sent back first.
