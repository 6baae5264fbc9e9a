/** Apart from template.ts, so that a schema can ask without loading the expression engine. */
export function isTemplate(text: string): boolean {
  return text.includes('${{') || text.includes('$step.');
}
