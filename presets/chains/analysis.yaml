description: Prepare tables locally, then reason about the results
start: data-prep
steps:
  data-prep: { next: analyst }
  analyst: { handoffs: [data-prep] }
