description: Sort a customer's request, then answer it
start: triage
variables: { tone: friendly }
steps:
  triage:
    routes:
      - { match: 'lawyer|lawsuit|변호사|abogad|advogad', to: human }
      - { match: 'refund|invoice|환불|reembolso|factura|fatura', to: billing }
    handoffs: [billing, support, human]
    # A small model may name its choice, and make no call.
    after:
      - { match: human, to: human }
      - { match: billing, to: billing }
      - { match: support, to: support }
  billing: { next: writer, expect: the facts of the account }
  support: { next: writer, expect: the cause and the fix }
  writer: { carry: brief, context: [billing, support], output: reply.md }
