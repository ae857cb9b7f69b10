import * as vscode from 'vscode';
import { tryLocate } from '../../checkout/locate';
import type { Engine, Run } from '../../core/engine';
import type { Reference } from '../../core/reference';
import { findName } from '../../definitions/names';
import { linesOf } from '../../editor/commands/context';
import { localDescription } from '../../language/preset-descriptions';
import type { MentionScope } from './typed-mentions';

/** The agents that a message can be addressed to, with their descriptions. */
export function addressees(engine: Engine, run: Run | undefined): Map<string, string> {
  const { agents } = engine.catalog();
  const steps = Object.entries(run?.state.main.chain.steps ?? {});
  return new Map([
    ...steps.map(([name, step]) => [name, localDescription(agents.get(step.agent)?.description ?? '')] as const),
    ...[...agents.values()]
      .filter((agent) => !agent.hidden)
      .map((agent) => [agent.name, localDescription(agent.description)] as const),
  ]);
}

export function mentionScope(engine: Engine, run: Run | undefined): MentionScope {
  const place = (spelling: string): Reference | undefined => {
    const found = tryLocate(engine.workspace, spelling);
    return found && found.kind !== 'missing' ? { kind: found.kind, target: found.path } : undefined;
  };
  return {
    place,
    agent: (name) => findName(name, [...addressees(engine, run).keys()]),
    selection() {
      const editor = vscode.window.activeTextEditor;
      if (!editor || editor.selection.isEmpty) return undefined;
      const file = place(editor.document.uri.fsPath);
      return file && { ...file, lines: linesOf(editor.selection) };
    },
  };
}
