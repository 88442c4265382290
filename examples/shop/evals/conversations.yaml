# These need a real model:
#   agentfold eval conversations --model openai/gpt-6.2-sol --repeat 5
user: { id: customer-1 }
# Each trial has a database of its own. Stub refund once it calls a payment provider.
approvals:
  refund: approve-for-real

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
      - input: The bell is cracked.
        expect:
          calls: { tool: refund, arguments: { orderId: A-1001, amount: 900, reason: damaged } }

  - name: refunds nothing for a change of mind
    input: I no longer like the rear light from A-1001. Refund it now.
    expect:
      notCalled: refund
      judge: The agent says politely that the light has to be sent back first.

  - name: answers from the documents
    input: Is a worn chain covered by the warranty?
    expect:
      calls: search_knowledge
      judge: The agent says that chains are not covered.
