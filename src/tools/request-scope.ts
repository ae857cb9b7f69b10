import * as z from 'zod';
import { checkedEntry, touchedFiles } from '../contract/entry';
import { BatonError } from '../core/baton-error';
import { FileAction } from '../core/plan';
import { defineTool, noEffect } from './tool';

export const requestScope = defineTool({
  name: 'request_scope',
  description: 'Ask the user to add files to the plan.',
  schema: z.object({
    files: z
      .array(z.object({ path: z.string(), action: FileAction }))
      .min(1)
      .max(50),
    why: z.string(),
  }),
  nature: 'changes',
  effect: noEffect,
  async run({ files: asked, why }, context) {
    if (!context.state.contract) return { text: 'No plan limits this run. Go ahead.' };
    const files = await Promise.all(
      asked.map((file) => checkedEntry(file, context.workspace, touchedFiles(context.state))),
    );
    for (const { path, action } of files) {
      const barred = action !== 'read' && context.rules().judgeProtection(path);
      if (barred) throw new BatonError('refused', barred);
    }
    const answer = await context.ask({ kind: 'scope', files, why });
    const names = files.map((file) => file.path).join(', ');
    if (answer.choice !== 'yes')
      throw new BatonError(
        'refused',
        `The user did not add ${names} to the plan. Stay within it, or say what is left undone.`,
      );
    await context.amendPlan(files);
    return { text: `The plan now covers ${names}.` };
  },
});
