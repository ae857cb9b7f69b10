import type { JSX } from 'preact';
import type { Answer, Question } from '../../../../core/question';
import { Button } from '../controls';

export interface Asking<Kind extends Question['kind']> {
  question: Extract<Question, { kind: Kind }>;
  answer: (answer: Answer) => void;
}

export type Choice = [label: string, choice: Answer['choice']];

/** The first is the one that lets the run go on. */
export function Choices({ of, answer }: { of: Choice[]; answer: (answer: Answer) => void }): JSX.Element {
  return (
    <div class="actions">
      {of.map(([label, choice], index) => (
        <Button key={choice} kind={index === 0 ? 'primary' : undefined} onClick={() => answer({ choice })}>
          {label}
        </Button>
      ))}
    </div>
  );
}
