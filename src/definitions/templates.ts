/** A working agent to start from. */
export function agentTemplate(name: string): string {
  return `---
description: Answers questions about this project
tools: [read_file, list_files, search]
# model: PROVIDER/MODEL      # without one, it runs on your default model
# handoffs: [planner]        # whom it may pass the work to
# delegates: []              # whom it may give tasks to, and get their results back
---
You are ${name.replace(/\s+/g, ' ').trim()}. Answer the user's question about this project.

Read the files that matter before you answer, and name the file and line behind each claim.
Answer in the user's language.
`;
}

/** A working chain to start from. */
export function chainTemplate(name: string): string {
  return `# Pick "${name.replace(/\s+/g, ' ').trim()}" in the chat, or pass it to \`baton run --chain\`.
description: Plan a change, then carry it out
start: planner
steps: # each runs the agent of the same name, unless it sets \`agent\`
  planner:
    next: implementer
  implementer:
    approve: true # ask before entering this step
    verify: true # run the plan's checks afterwards
    handoffs: [planner]
limits:
  handoffs: 12
  # cost: 2.00 # USD
`;
}
