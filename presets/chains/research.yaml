description: Gather sources, draft, review and polish
start: gather
steps:
  gather: { next: draft, expect: 'findings, each with its source' }
  draft: { next: review, carry: brief, context: [gather] }
  review: { next: polish, carry: brief, context: [gather, draft] }
  polish: { carry: brief, context: [draft, review], output: research.md }
