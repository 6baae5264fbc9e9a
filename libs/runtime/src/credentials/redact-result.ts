import type { CallResult } from '../executor/outcomes.ts';
import type { Keyring } from './keyring.ts';

/** Applied before anything sees or shortens a result: half of a credential could no longer be recognised. */
export function redactResult(keyring: Keyring | undefined, result: CallResult): CallResult {
  if (!keyring) return result;
  if (result.kind !== 'done') return { ...result, error: keyring.redactText(result.error) };
  try {
    return { kind: 'done', value: keyring.redact(result.value) };
  } catch {
    // JSON cannot carry it, so it is refused as an output and kept nowhere.
    return result;
  }
}
