/** Puts its credential everywhere that a careless tool would. */
async function run(_input, context) {
  const token = await context.credential('mail');
  context.log.warn({ token }, `calling with ${token}`);
  throw new Error(`refused: ${token}`);
}

export default {
  runtimes: [{ id: 'agent:test', tools: { leaky: { run } } }],
  credentials: () => process.env.MAIL_TOKEN,
};
