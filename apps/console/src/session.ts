import { createContext } from 'preact';

export interface Notice {
  text: string;
  isFailure?: boolean;
}

export interface SessionState {
  /** Only hides buttons. The server refuses a viewer's writes whatever this says. */
  mayChange: boolean;
  /** How many operations the user has tried. Each makes every view load again. */
  changes: number;
  report: (notice: Notice) => void;
}

export const Session = createContext<SessionState>({ mayChange: false, changes: 0, report: () => undefined });
