// Preloaded into a worker, to shift its wall clock by CLOCK_SKEW milliseconds.
const RealDate = Date;
const now = () => RealDate.now() + Number(process.env.CLOCK_SKEW);

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) =>
    Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === 'now' ? now : Reflect.get(target, name)),
});
