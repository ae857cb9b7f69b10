import { fork } from 'node:child_process';
import { once } from 'node:events';

type Methods = Record<string, (input: never) => unknown>;
type Outcome = { value: unknown } | { error: string };

/** A process of the benchmark, which does one thing at a time. */
export interface Child<Offered extends Methods> {
  call<Name extends keyof Offered & string>(
    name: Name,
    ...input: Parameters<Offered[Name]>
  ): Promise<Awaited<ReturnType<Offered[Name]>>>;
  close(): Promise<void>;
}

/** Milliseconds on a clock that all processes share. */
export const now = (): number => Number(process.hrtime.bigint()) / 1e6;

/** The child's side. It ends with its parent. */
export function offer(methods: Methods): void {
  const answer = async (name: string, input: never): Promise<Outcome> => {
    try {
      return { value: await methods[name]?.(input) };
    } catch (error) {
      return { error: error instanceof Error ? error.message : String(error) };
    }
  };
  process.on('message', ([name, input]: [string, never]) => {
    void answer(name, input).then((outcome) => process.send?.(outcome));
  });
  process.on('disconnect', () => process.exit());
}

export function startChild<Offered extends Methods>(
  file: string,
  env: NodeJS.ProcessEnv,
  execArgv: string[] = [],
): Child<Offered> {
  const child = fork(file, { env, execArgv, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const exited = once(child, 'exit');
  return {
    async call(name, ...[input]) {
      child.send([name, input]);
      const died = exited.then(() => [{ error: `${file} ended during "${name}".` }]);
      const [outcome] = (await Promise.race([once(child, 'message'), died])) as [Outcome];
      if ('error' in outcome) throw new Error(outcome.error);
      return outcome.value as never;
    },
    async close() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}
