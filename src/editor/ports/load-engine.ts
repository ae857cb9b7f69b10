import type { Engine } from '../../core/engine';
import type { Root } from '../../core/workspace';
import type { Session } from '../session';

/** The engine on this editor's ports. None of its code is evaluated until this is called. */
export async function createEngineHere(session: Session, roots: readonly Root[]): Promise<Engine> {
  const [{ createEngine }, { createHost }, { EditorDocuments }] = await Promise.all([
    import('../../chains/engine'),
    import('./host'),
    import('./documents'),
  ]);
  return createEngine(createHost(session, roots, new EditorDocuments()));
}
