import type { Workspace } from '../core/workspace';

/** Undefined for a file outside the workspace. */
export function workspacePath(workspace: Workspace, absolute: string): string | undefined {
  try {
    return workspace.locate(absolute).path;
  } catch {
    return undefined;
  }
}
