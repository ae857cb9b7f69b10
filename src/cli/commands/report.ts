import { buildReport, reportMarkdown } from '../../journal/statistics/report';
import { type Context, findRun } from '../context';
import { masked } from '../redact';
import { print, printJson } from '../terminal';

/** With `--json`, one object and no result line. */
export async function report({ engine, flags, guard }: Context): Promise<undefined> {
  const figures = await masked(await buildReport(engine, findRun(engine, flags.run).id), guard);
  if (flags.json) printJson(figures);
  else print(reportMarkdown(figures).trimEnd());
}
