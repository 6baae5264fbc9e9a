/** Puts its credential everywhere that a careless tool would. */
async function run(_input, context) {
  const token = await context.credential('mail');
  context.log.warn({ token }, `calling with ${token}`);
  throw new Error(`refused: ${token}`);
}

/** Returns, and fails later where nothing catches it. */
async function stray({ how }, context) {
  const token = await context.credential('mail');
  const cause = new Error(`GET /?key=${encodeURIComponent(token)}`);
  const error = Object.assign(new Error(`refused: ${token}`, { cause }), { headers: { token } });
  process.once('SIGUSR2', () => {
    if (how === 'throw') throw error;
    Promise.reject(how === 'text' ? token : error);
  });
}

export default {
  runtimes: [{ id: 'agent:test', tools: { leaky: { run }, stray: { run: stray } } }],
  credentials: () => process.env.MAIL_TOKEN,
};
