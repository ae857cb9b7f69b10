import * as z from 'zod';

export const PageMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.literal('export'), run: z.string(), format: z.enum(['json', 'md']) }),
  z.object({ type: z.literal('open'), run: z.string() }),
  z.object({ type: z.literal('showSent'), run: z.string(), seq: z.number() }),
]);
export type PageMessage = z.infer<typeof PageMessage>;
