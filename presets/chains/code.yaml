description: Plan a change, then implement and verify it
start: planner
steps:
  planner: { next: implementer }
  implementer: { approve: true, verify: true, handoffs: [planner] }
