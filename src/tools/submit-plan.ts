import * as z from 'zod';
import { checkedEntry } from '../contract/entry';
import { BatonError, messageOf } from '../core/baton-error';
import { FileAction, type PlanFile } from '../core/plan';
import { patternProblem } from '../checkout/patterns';
import { hasSyntaxError } from '../commands/shell-syntax';
import { defineTool, noEffect } from './tool';

const texts = z.array(z.string());
const filled = (items: string[] | undefined): string[] => (items ?? []).filter((item) => item.trim());

export const submitPlan = defineTool({
  name: 'submit_plan',
  description: 'Submit the plan for the user to approve. Ends your turn.',
  schema: z.object({
    title: z.string().trim().min(1),
    summary: z.string(),
    files: z
      .array(
        z.object({
          path: z.string(),
          action: FileAction,
          why: z.string().optional(),
          lines: z.string().optional().describe('like 12-40'),
        }),
      )
      .max(500),
    steps: texts.min(1),
    constraints: texts.optional(),
    decisions: texts.optional(),
    protect: texts.optional().describe('globs never to change'),
    forbid: texts.optional().describe('regexes that no added line may match'),
    max_changed_lines: z.int().nonnegative().optional(),
    checks: texts.optional().describe('shell commands, with no other words, that must exit 0'),
  }),
  nature: 'steers',
  effect: noEffect,
  async run(args, context) {
    const problems = filled(args.forbid).flatMap((pattern) => {
      const problem = patternProblem(pattern);
      return problem ? `forbid /${pattern}/: ${problem}` : [];
    });
    for (const check of filled(args.checks)) {
      if (await hasSyntaxError(check))
        problems.push(`The check \`${check}\` is no valid shell command. Give the command that runs the tests.`);
    }
    const files: PlanFile[] = [];
    for (const file of args.files) {
      try {
        const entry = await checkedEntry(file, context.workspace);
        const barred = entry.action !== 'read' && context.rules().judgeStanding(entry.path);
        if (barred) problems.push(barred);
        files.push(entry);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    if (problems.length > 0)
      throw new BatonError(
        'tool',
        `The plan was not saved. Mend this and submit it again:\n- ${problems.join('\n- ')}`,
      );
    const path = await context.savePlan({
      title: args.title,
      summary: args.summary,
      files,
      steps: filled(args.steps).map((text) => ({ text, done: false })),
      constraints: filled(args.constraints),
      decisions: filled(args.decisions),
      protect: filled(args.protect),
      forbid: filled(args.forbid),
      maxChangedLines: args.max_changed_lines || undefined,
      checks: filled(args.checks).map((check) => check.trim()),
    });
    return { text: `Saved as ${path}.`, submitted: true };
  },
});
