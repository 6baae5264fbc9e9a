const HIDDEN = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/**
 * Spells out each character that could steer a terminal, start a line or reorder text.
 * The spelling is JSON's, so a line of JSON keeps its meaning.
 */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
