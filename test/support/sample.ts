/** How many of a seeded test's random cases to run: all of them, or the share that `SAMPLE` gives, such as 0.1. */
export const sampled = (cases: number): number => Math.ceil(cases * Number(process.env.SAMPLE ?? 1));
