import { type ComponentChildren, createContext } from 'preact';
import type { Write } from './api/write.ts';

/** The text of each named field of a dialog; an empty one is left out. */
export type Answers = Partial<Record<string, string>>;

/** Something that an admin can do. */
export interface Command {
  label: string;
  tone?: 'primary' | 'danger';
  /** Asked first, with `children` as the rest of the dialog. */
  question?: string;
  children?: ComponentChildren;
  /** Labels by value, in place of the one confirming button. The answer is named `choice`. */
  choices?: Record<string, string>;
  /** Returns what the server's reply says has happened. What it throws is shown in the dialog, which stays open. */
  perform: (write: Write, answers: Answers) => Promise<string>;
}

export interface SessionState {
  /** Only hides buttons. The server refuses a viewer's writes whatever this says. */
  mayChange: boolean;
  /** How many commands the user has tried. Each makes every view load again. */
  changes: number;
  begin: (command: Command) => void;
}

export const Session = createContext<SessionState>({ mayChange: false, changes: 0, begin: () => undefined });
