import type { CallToolResult } from '@modelcontextprotocol/client';

/** A step's output: the structured content, else the text, else the content blocks as they came. */
export function outputOf({ content, structuredContent, isError }: CallToolResult): unknown {
  const texts = content.flatMap((block) => (block.type === 'text' ? [block.text] : []));
  if (isError) {
    throw new Error(
      texts.join('\n') || `the tool reported an error: ${JSON.stringify(structuredContent ?? content)}`,
    );
  }
  if (structuredContent !== undefined) return structuredContent;
  return texts.length === content.length ? texts.join('\n') : content;
}
