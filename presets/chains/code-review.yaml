description: Plan, implement, then review on another model
start: planner
steps:
  planner: { next: implementer }
  implementer: { approve: true, verify: true, handoffs: [planner], next: reviewer }
  reviewer: { handoffs: [implementer], max_handoffs: 2 }
