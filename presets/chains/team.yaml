description: Plan a change, then split it among parallel workers
start: planner
steps:
  planner: { next: supervisor }
  supervisor: { approve: true, verify: true, handoffs: [planner] }
