/** Text of at most `length` characters and a mark, where it was longer. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/\p{Cs}$/u, '')}… (cut)`;
}
