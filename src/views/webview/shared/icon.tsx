import type { JSX } from 'preact';

/** A codicon. Without a label it is decoration, and screen readers skip it. */
export function Icon(props: { name: string; label?: string; tone?: string; spin?: boolean }): JSX.Element {
  const classes = `codicon codicon-${props.name} ${props.tone ?? ''} ${props.spin ? 'spin' : ''}`;
  if (props.label === undefined) return <span class={classes} aria-hidden="true" />;
  return <span class={classes} role="img" aria-label={props.label} title={props.label} />;
}
